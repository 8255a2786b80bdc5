/** Text that streams. It is appended to, since setting it anew would drop a selection in it. */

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
