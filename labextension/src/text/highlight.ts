/**
 * Colours the few languages that an agent shows.
 *
 * The pieces always add up to the text, so a wrong guess can miscolour an action but never hide a
 * part of it.
 */

interface Piece {
  text: string;
  /** This is the name of the grammar's group that matched. */
  kind?: string;
}

function grammar(kinds: Record<string, RegExp>): RegExp {
  const groups = Object.entries(kinds).map(([kind, { source }]) => `(?<${kind}>${source})`);
  return new RegExp(groups.join("|"), "g");
}

const words = (list: string) => new RegExp(`\\b(?:${list.replaceAll(" ", "|")})\\b`);
const number = /\b(?:0[xob][\da-fA-F_]+|\d[\d_]*(?:\.\d+)?(?:[eE][+-]?\d+)?j?)\b/;

const python = grammar({
  comment: /#.*/,
  string:
    /(?:\b[rbfuRBFU]{1,2})?(?:"""(?:\\[^]|[^\\])*?"""|'''(?:\\[^]|[^\\])*?'''|"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*')/,
  keyword: words(
    "False None True and as assert async await break class continue def del elif else except " +
      "finally for from global if import in is lambda nonlocal not or pass raise return try " +
      "while with yield",
  ),
  def: /(?<=\b(?:def|class) )\w+/,
  property: /(?<=\.)[A-Za-z_]\w*/,
  builtin: words(
    "abs all any bool dict enumerate float int isinstance len list map max min open print range " +
      "round set sorted str sum tuple type zip",
  ),
  number,
  operator: /[-+*/%=<>!&|^~@]+/,
});

const bash = grammar({
  plain: /\\[^]/,
  comment: /(?<![^ \t\n])#.*/,
  string: /"(?:\\[^]|[^"\\])*"|'[^']*'/,
  keyword: words("case do done elif else esac fi for function if in then until while"),
  property: /\$\w+|\$\{[^}\n]*\}/,
  operator: /[|&;<>`]+|\$\(/,
});

const json = grammar({
  property: /"(?:\\.|[^"\\\n])*"(?=:)/,
  string: /"(?:\\.|[^"\\\n])*"/,
  keyword: words("true false null"),
  number,
});

const diff = grammar({
  hunk: /^--- [^\n]*\n\+\+\+ [^\n]*\n|(?<![^\n])@@[^\n]*\n?/,
  added: /(?<![^\n])\+[^\n]*\n?/,
  removed: /(?<![^\n])-[^\n]*\n?/,
});

const GRAMMARS = new Map(Object.entries({ python, py: python, bash, sh: bash, json, diff }));

export function highlight(text: string, language: string): Piece[] {
  const pattern = GRAMMARS.get(language);
  const pieces: Piece[] = [];
  let end = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    const kind = Object.entries(match.groups ?? {}).find(([, group]) => group)?.[0];
    pieces.push({ text: text.slice(end, match.index) }, { text: match[0], kind });
    end = match.index + match[0].length;
  }
  return [...pieces, { text: text.slice(end) }].filter((piece) => piece.text);
}
