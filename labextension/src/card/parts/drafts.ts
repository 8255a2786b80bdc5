/** Keeps what the user has typed on a card and not yet sent, for as long as the browser's tab. */

import { signal, type Signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import type { Session } from "../../link/session";

export type Typed = Signal<string | null>;

const known = new Map<string, Typed>();

/** Returns the text of one of a card's boxes. `name` says what the text is for. */
export function typed({ store }: Session, name: string): Typed {
  const head = store.head.peek();
  const key = `xagent/${head?.task_id ?? ""}/${head?.first_turn ?? 1}/${name}`;
  let text = known.get(key);
  if (!text) {
    text = signal(stored(() => sessionStorage.getItem(key)));
    text.subscribe((now) =>
      stored(() => (now ? sessionStorage.setItem(key, now) : sessionStorage.removeItem(key))),
    );
    known.set(key, text);
  }
  return text;
}

/** When a box leaves the card, its text is passed to `rescue` unless it equals `original`. */
export function useRescue(box: Typed, rescue: (text: string) => void, original = ""): void {
  const saved = useRef(original);
  saved.current = original;
  useEffect(
    () => () => {
      const text = box.peek()?.trim();
      box.value = null;
      if (text && text !== saved.current.trim()) rescue(text);
    },
    [],
  );
}

/** Storage throws in a sandboxed page, or when it is full. The text then stays only in memory. */
function stored(use: () => unknown): string | null {
  try {
    return (use() as string | undefined) ?? null;
  } catch {
    return null;
  }
}
