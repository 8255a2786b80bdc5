/** Draws text that must read exactly as it is, such as code that waits for approval. */

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { highlight } from "./highlight";

// This matches controls, direction marks, and whatever else is blank or passes for a space.
const INVISIBLE = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

function codePoint(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

export function visible(text: string): ComponentChildren {
  return text.split(INVISIBLE).map((part, index) =>
    index % 2 ? (
      <span class="xa-invisible" title="An invisible character">
        {codePoint(part)}
      </span>
    ) : (
      part
    ),
  );
}

export function Code({ text, language = "text" }: { text: string; language?: string }) {
  return useMemo(
    () => (
      <pre class="xa-code">
        {highlight(text, language).map(({ text, kind }) =>
          kind ? <span class={`xa-t-${kind}`}>{visible(text)}</span> : visible(text),
        )}
      </pre>
    ),
    [text, language],
  );
}
