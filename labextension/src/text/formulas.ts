/** Tells TeX from money in Markdown, by the same rules as `xagent_jupyter/sharing/maths.py`. */

const FORMULA = anyOf(
  /^\$\$(?:\\[^]|[^$`\\])+\$\$/,
  /^\$(?:\\[^]|[^$`\\\n])+\$/,
  /^\\\((?:\\[^()]|[^`\\])+\\\)/,
  /^\\\[(?:\\[^[\]]|[^`\\])+\\\]/,
  /^\\begin\{((?:equation|align|aligned|gather|multline|eqnarray|cases|array|[pbv]?matrix)\*?)\}(?:(?!\\begin\{\1\})[^`])+?\\end\{\1\}/,
);
const SIGN = /[\\^_={|<>+]|\w\(/;
const WORDS = /[a-zA-Z]{2}[^\w\s]*\s|\s[^\w\s]*[a-zA-Z]{2}|[\u3000-\ud7ff]/;
const STARTS_AS_TEX = /^ ?(?:\\[a-zA-Z]{2}|\^|_[\d{])|^ [a-zA-Z] ?[=^_].* $/;
const NOT_BETWEEN_DOLLARS = anyOf(
  /^[\s,.;:/"'*%}]|[\s([{/:"_]$/, // It does not begin or end as a formula does.
  /^[^([\\]*[)\]]/, // It closes a bracket that was opened before the dollar.
  /^[\d.,]+[kKMB]?[;*]* [(*]*[a-zA-Z]{2}/, // It is an amount and then a word.
);
/** These commands can link, load or style, or can define a command for the whole page. */
const UNSAFE =
  /\\(?:href|url|style|class|cssId|data|bbox|unicode|mmlToken|enclose|require|setOptions|mathtoolsset|[gex]?def|let|new(?!line)|renew|provide|Declare|label|(?:eq)?ref)/;

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"));
}

/** Returns the formula that `text` starts with, delimiters included. `before` precedes `text`. */
export function formulaAt(text: string, before = ""): string | undefined {
  const source = FORMULA.exec(text)?.[0];
  const after = text.slice(source?.length).slice(0, 3);
  return source && isMaths(source, before, after) ? source : undefined;
}

function isMaths(source: string, before: string, after: string): boolean {
  const tex = /^(?:\$\$|\\)/.test(source) ? source.slice(2, -2) : source.slice(1, -1);
  // "\[1\]" is only a pair of escaped brackets.
  if (source.startsWith("\\")) return source[1] !== "[" || SIGN.test(tex) || tex.includes("\n");
  if (before === "$" || !tex.trim() || (WORDS.test(tex) && !SIGN.test(tex))) return false;
  if (source.startsWith("$$")) return !/^[\d$]/.test(after);
  if (STARTS_AS_TEX.test(tex)) return true;
  // A dollar that touches a word or a number belongs to it, as in "US$" and "$5".
  const touches = /[a-zA-Z0-9]/.test(before) || /^(?!th\b)[\w{]/.test(after);
  return !(touches || NOT_BETWEEN_DOLLARS.test(tex));
}

export function isDisplayed(formula: string): boolean {
  return /^(?:\$\$|\\\[|\\begin)/.test(formula);
}

export function isSafe(formula: string): boolean {
  return !UNSAFE.test(formula);
}
