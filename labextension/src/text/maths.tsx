/** Finds TeX in Markdown. The page typesets it if it can, and otherwise it stays as written. */

import type { TokenizerExtension } from "marked";
import { useLayoutEffect, useRef } from "preact/hooks";
import { typeset } from "../link/frontend";
import { formulaAt, isDisplayed, isSafe } from "./formulas";

function token(raw?: string) {
  return raw ? { type: "maths", raw } : undefined;
}

/** A formula on lines of its own is taken whole, though one of them may look like a list. */
function block(source: string): string | undefined {
  const text = source.replace(/^ {1,3}/, "");
  const formula = isDisplayed(text) && formulaAt(text);
  if (!formula || /\n\s*\n/.test(formula)) return undefined;
  const end = /^[ \t]*(?:\n|$)/.exec(text.slice(formula.length))?.[0];
  if (end === undefined) return undefined;
  return source.slice(0, source.length - text.length) + formula + end;
}

export const MATHS: TokenizerExtension[] = [
  {
    name: "maths",
    level: "block",
    start: (source) => /\n(?:\$\$\n|\\\[\n|\\begin\{)/.exec(source)?.index,
    tokenizer: (source) => token(block(source)),
  },
  {
    name: "maths",
    level: "inline",
    start: (source) => /\$|\\[([]|\\begin\{/.exec(source)?.index,
    tokenizer: (source, before) => token(formulaAt(source, before.at(-1)?.raw.at(-1))),
  },
];

/** `source` has its delimiters, by which the typesetter finds it. */
export function Maths({ source }: { source: string }) {
  const holder = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const element = Object.assign(document.createElement("span"), { textContent: source });
    holder.current?.replaceChildren(element);
    if (isSafe(source)) typeset(element);
  }, [source]);
  return <span ref={holder} class={isDisplayed(source) ? "xa-maths xa-displayed" : "xa-maths"} />;
}
