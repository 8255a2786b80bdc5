/** Appends to text as it streams, since replacing it would drop the user's selection. */

import { useLayoutEffect, useRef } from "preact/hooks";

export function StreamingText({ text }: { text: string }) {
  const holder = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const node = holder.current?.firstChild as Text | null;
    if (node && text.startsWith(node.data)) node.appendData(text.slice(node.length));
    else holder.current?.replaceChildren(text);
  }, [text]);
  return <span ref={holder} />;
}
