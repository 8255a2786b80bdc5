/** Draws a model's Markdown as elements, which can neither run a script nor fetch anything. */

import { Marked, type MarkedToken, type Token, type Tokens } from "marked";
import { h, type ComponentChildren, type ComponentType } from "preact";
import { useMemo } from "preact/hooks";
import type { Figure } from "../protocol/types";
import { Code } from "./code";
import { canTag, split, tagged, untagged } from "./figures";
import { Maths, MATHS } from "./maths";
import { StreamingText } from "./streaming";

const marked = new Marked({ extensions: MATHS });

interface Props {
  text: string;
  figures?: Figure[];
  /** This draws each of the figures. */
  Figure?: ComponentType<{ figure: Figure }>;
}

/** A pen draws the text of tokens, which may have the tags of figures in it. */
interface Pen {
  prose: (text: string) => ComponentChildren;
  plain: (text: string) => string;
}

const plainPen = (plain: Pen["plain"]): Pen => ({
  prose: (text) => <StreamingText text={plain(text)} />,
  plain,
});

export function Markdown({ text, figures, Figure }: Props) {
  return useMemo(
    () => <div class="xa-markdown">{drawMarkdown(text, figures, Figure)}</div>,
    [text, figures?.length ? figures : null],
  );
}

export function drawMarkdown(text: string, figures: Figure[] = [], View?: Props["Figure"]) {
  if (!View || !canTag(text, figures)) return draw(marked.lexer(text), plainPen(String));
  const prose = (text: string) =>
    split(text, figures).map((piece) =>
      typeof piece === "string" ? piece : <View figure={piece} />,
    );
  return draw(marked.lexer(tagged(text, figures)), { prose, plain: untagged });
}

function draw(tokens: Token[], pen: Pen): ComponentChildren {
  return tokens.map((token) =>
    token.type === "maths" ? (
      <Maths source={pen.plain(token.raw.trim())} />
    ) : (
      element(token as MarkedToken, pen)
    ),
  );
}

function element(token: MarkedToken, pen: Pen): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? draw(token.tokens, pen) : pen.prose(decoded(token.text));
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{draw(token.tokens, pen)}</p>;
    case "heading": // These rank below the notebook's own headings.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, draw(token.tokens, pen));
    case "blockquote":
    case "strong":
    case "em":
      return h(token.type, null, draw(token.tokens, pen));
    case "del": // A single tilde is a range or an estimate, as in "5~10 or 20~30".
      return token.raw.startsWith("~~") ? (
        <del>{draw(token.tokens, pen)}</del>
      ) : (
        ["~", draw(token.tokens, pen), "~"]
      );
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{pen.prose(token.text)}</code>;
    case "code":
      return <Code text={pen.plain(token.text)} language={token.lang} />;
    case "list": {
      const items = token.items.map((item) => <li>{draw(item.tokens, pen)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, pen);
    case "link": // A figure in a link stays as it is, since a link cannot hold another.
      return link(pen.plain(token.href), draw(token.tokens, plainPen(pen.plain)));
    case "image":
      return link(pen.plain(token.href), pen.plain(`[image: ${token.text || token.href}]`));
    default: // Raw HTML is shown as text, except `<br>`, the only way to break a line in a table.
      return /^<br ?\/?>$/.test(token.raw) ? <br /> : pen.plain(token.raw);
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

function table({ header, rows }: Tokens.Table, pen: Pen): ComponentChildren {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>
      {cells.map(({ header, align, tokens }) =>
        h(header ? "th" : "td", { style: { textAlign: align ?? "left" } }, draw(tokens, pen)),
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
