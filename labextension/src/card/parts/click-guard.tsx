/** Ignores clicks on buttons that have only just moved, since they were aimed at something else. */

import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

const MOMENT_MS = 500;
const LOOK_MS = 50;

interface Position {
  screen: string;
  /** This is relative to the scrolled content, so the user's own scrolling does not change it. */
  content: string;
}

function positionOf(element: Element): Position {
  const { x, y, width } = element.getBoundingClientRect();
  let [down, length] = [y, 0];
  for (let around = element.parentElement; around; around = around.parentElement) {
    down += around.scrollTop;
    length += around.scrollTop && around.scrollHeight;
  }
  const [across, wide] = [x, width].map(Math.round);
  return {
    screen: [across, wide, Math.round(y)].join(),
    content: [across, wide, Math.round(down), length].join(),
  };
}

interface Seen {
  position?: Position;
  subject: string;
  /** These are the times when the buttons last moved, and when the pointer was last off them. */
  moved: number;
  entered: number;
}

interface ClickGuardProps {
  /** This is what a click would decide on. A change to it counts as a move. */
  subject: string;
  children: ComponentChildren;
}

export function ClickGuard({ subject, children }: ClickGuardProps) {
  const root = useRef<HTMLDivElement>(null);
  const last = useRef<Seen>({ subject, moved: 0, entered: 0 });
  const [still, setStill] = useState(false);
  const [missed, setMissed] = useState(false);

  function look(): boolean {
    if (!root.current) return false;
    const [was, position, now] = [last.current, positionOf(root.current), performance.now()];
    const shifted =
      was.position?.screen !== position.screen && was.position?.content !== position.content;
    const changed = was.subject !== subject || !was.position;
    const pointed = !!root.current.closest(".xa-asks")?.matches(":hover");
    const moved = shifted || changed ? now : was.moved;
    const entered = !pointed || changed ? now : was.entered;
    last.current = { position, subject, moved, entered };
    // Buttons below a step that keeps printing never rest, so a pointer that stays on them counts.
    const isStill = now - Math.min(moved, entered) >= MOMENT_MS;
    setStill(isStill);
    return isStill;
  }
  useEffect(() => {
    look();
    const looking = setInterval(look, LOOK_MS);
    return () => clearInterval(looking);
  }, [subject]);

  function onClick(event: MouseEvent) {
    // A key goes to the button that has the focus, wherever that has moved.
    if (event.detail !== 1 || !(event.target as Element).closest("button")) return;
    const counts = look();
    if (!counts) event.stopPropagation();
    setMissed(!counts);
  }

  return (
    <>
      <div
        class="xa-steady"
        role="group"
        aria-disabled={!still}
        ref={root}
        onClickCapture={onClick}
      >
        {children}
      </div>
      {missed && (
        <div class="xa-note" role="status">
          This had only just moved here, so the click did not count. Read it, and click again.
        </div>
      )}
    </>
  );
}
