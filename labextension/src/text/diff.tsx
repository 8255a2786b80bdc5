/** Draws a unified diff with line numbers. A line that it cannot place is shown as it is. */

import { useMemo } from "preact/hooks";
import { visible } from "./code";

interface Line {
  kind: "added" | "removed" | "kept" | "hunk";
  text: string;
  before?: number;
  after?: number;
}

const HEADER = /^--- ([^\n]*)\n\+\+\+ ([^\n]*)\n/;
const SIGNS = { added: "+", removed: "−", kept: "", hunk: "" };

export function parseDiff(body: string): Line[] {
  let [before, after] = [1, 1];
  return body.split("\n").map((line): Line => {
    const text = line.slice(1);
    if (line.startsWith("+")) return { kind: "added", text, after: after++ };
    if (line.startsWith("-")) return { kind: "removed", text, before: before++ };
    if (line.startsWith(" ")) return { kind: "kept", text, before: before++, after: after++ };
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    return { kind: "hunk", text: line };
  });
}

function draw(diff: string) {
  const [header = "", from, to] = HEADER.exec(diff) ?? [];
  const lines = parseDiff(diff.slice(header.length).replace(/\n$/, ""));
  const total = (kind: Line["kind"]) => lines.filter((line) => line.kind === kind).length;
  // The first hunk's header is dropped, since the line numbers say the same.
  if (/^@@[-+\d, ]+@@$/.test(lines[0]?.text ?? "") && lines[0]?.kind === "hunk") lines.shift();
  return (
    <div class="xa-diff">
      <div class="xa-diff-head">
        <span>{visible([...new Set([from, to])].join(" → "))}</span>
        {total("added") > 0 && <span class="xa-i-done">+{total("added")}</span>}
        {total("removed") > 0 && <span class="xa-i-failed">−{total("removed")}</span>}
      </div>
      {lines.map(({ kind, text, before, after }) => (
        <div class="xa-diff-line" data-kind={kind}>
          <span aria-hidden>{before}</span>
          <span aria-hidden>{after}</span>
          <span>{SIGNS[kind]}</span>
          <span class="xa-diff-text">{visible(text)}</span>
        </div>
      ))}
    </div>
  );
}

export function Diff({ text }: { text: string }) {
  return useMemo(() => draw(text), [text]);
}
