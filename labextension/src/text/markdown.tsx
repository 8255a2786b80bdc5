/** Draws a model's Markdown as elements, which can neither run a script nor fetch anything. */

import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { h, type ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./code";
import { Maths, MATHS } from "./maths";
import { StreamingText } from "./streaming";

const marked = new Marked({ extensions: MATHS });

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="xa-markdown">{drawMarkdown(text)}</div>, [text]);
}

export const drawMarkdown = (text: string) => draw(marked.lexer(text));

function draw(tokens: Token[]): ComponentChildren {
  return tokens.map((token) =>
    token.type === "maths" ? <Maths source={token.raw.trim()} /> : element(token as MarkedToken),
  );
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? draw(token.tokens) : <StreamingText text={decoded(token.text)} />;
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading": // These rank below the notebook's own headings.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, draw(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
      return h(token.type, null, draw(token.tokens));
    case "del": // A single tilde is a range or an estimate, as in "5~10 or 20~30".
      return token.raw.startsWith("~~") ? (
        <del>{draw(token.tokens)}</del>
      ) : (
        ["~", draw(token.tokens), "~"]
      );
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang} />;
    case "list": {
      const items = token.items.map((item) => <li>{draw(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "link":
      return link(token.href, draw(token.tokens));
    case "image":
      return link(token.href, `[image: ${token.text || token.href}]`);
    default: // Raw HTML is shown as text, except `<br>`, the only way to break a line in a table.
      return /^<br ?\/?>$/.test(token.raw) ? <br /> : token.raw;
  }
}

function link(href: string, label: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): ComponentChildren {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>
      {cells.map(({ header, align, tokens }) =>
        h(header ? "th" : "td", { style: { textAlign: align ?? "left" } }, draw(tokens)),
      )}
    </tr>
  );
  return (
    <div class="xa-table" tabIndex={0}>
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}

/** The lexer leaves entities undecoded. The HTML parser is given one entity, and nothing else. */
function decoded(text: string): string {
  return text.replace(
    /&#?\w+;/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );
}
