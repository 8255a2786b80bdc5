/** TeX in Markdown. The page typesets it if it can, and otherwise it stays as it was written. */

import type { TokenizerExtension } from "marked";
import { useLayoutEffect, useRef } from "preact/hooks";
import { typeset } from "../link/typeset";

const BLOCK = /^ {0,3}(?:\$\$(?:(?!\n\n)[^$])+\$\$|\\\[(?:(?!\n\n|\\\])[^])+\\\])[ \t]*(?:\n|$)/;
const INLINE = [
  /^\$\$[^$`]+\$\$(?!\d)/,
  /^\\\([^`]+?\\\)/,
  /^\\\[(?=[^\]]*[\\^_=][^\]])[^`]+?\\\]/, // "\[1\]" is only a pair of escaped brackets.
  // Dollars hug their formula, and the last starts no amount or name. "$5 or 6$" is money too.
  /^\$(?![\s$]|[\d.,]+[kKMB]?[,.;]? [a-z]{2})(?:\\.|[^$`\\\n])+(?<!\s)\$(?!\w)/,
];

/** What can link, load or style, and what can define a command, which the whole page would get. */
const UNSAFE =
  /\\(?:href|url|style|class|cssId|data|bbox|unicode|mmlToken|enclose|require|setOptions|mathtoolsset|[gex]?def|let|new(?!line)|renew|provide|Declare|label|(?:eq)?ref)/;

function token(match?: RegExpExecArray | null) {
  return match ? { type: "maths", raw: match[0] } : undefined;
}

export const MATHS: TokenizerExtension[] = [
  {
    name: "maths",
    level: "block",
    start: (source) => /\n(?:\$\$|\\\[)\n/.exec(source)?.index,
    tokenizer: (source) => token(BLOCK.exec(source)),
  },
  {
    name: "maths",
    level: "inline",
    start: (source) => /\$|\\[([]/.exec(source)?.index,
    tokenizer: (source) => token(INLINE.map((form) => form.exec(source)).find(Boolean)),
  },
];

/** `source` has its delimiters, by which the typesetter finds it. */
export function Maths({ source }: { source: string }) {
  const holder = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const element = Object.assign(document.createElement("span"), { textContent: source });
    holder.current?.replaceChildren(element);
    if (!UNSAFE.test(source)) typeset(element);
  }, [source]);
  const displayed = /^(?:\$\$|\\\[)/.test(source);
  return <span ref={holder} class={displayed ? "xa-maths xa-displayed" : "xa-maths"} />;
}
