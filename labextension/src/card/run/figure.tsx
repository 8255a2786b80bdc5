/** Draws a figure of an answer, and the line of a call that a click on it points to. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Figure } from "../../protocol/types";
import { useSession } from "../parts/context";

const NOT_COMPUTED = "Not computed: this figure is in no output, code or message.";
const PLACES = { output: "Output of", code: "Code of", message: "Your answer in" };

export function FigureView({ figure }: { figure: Figure }) {
  const { store, opened, cited } = useSession();
  const { text, source, line = "", call, step } = figure;
  if (!source) {
    return (
      <span class="xa-unsourced" title={NOT_COMPUTED}>
        {text}
      </span>
    );
  }
  const title = `${step ? `${PLACES[source]} step ${step}` : "Given to the model"}: ${line}`;
  // There is nothing to open for a message, or for a call under an earlier cell.
  if (source === "message" || !call || !step || !store.row("calls", call)) {
    return <span title={title}>{text}</span>;
  }

  const follow = ({ currentTarget }: Event) => {
    opened.of(step).value = true;
    cited.value = { ...figure, card: (currentTarget as Element).closest(".xa-card") };
  };
  // An `a` would be dragged, where the user means to select its text.
  return (
    <span
      class="xa-figure"
      role="link"
      tabIndex={0}
      title={title}
      onClick={(event) => isSelected(event.currentTarget) || follow(event)}
      onKeyDown={(event) => event.key === "Enter" && follow(event)}
    >
      {text}
    </span>
  );
}

function isSelected(element: Element): boolean {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.containsNode(element, true);
}

/** Highlights the line that was pointed to. It takes the focus once for each click. */
export function Cited({ children }: { children: ComponentChildren }) {
  const pointed = useSession().cited.value;
  const mark = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    // One task can be drawn in several places, and only the card that was clicked may scroll.
    if (!mark.current || !pointed?.card?.contains(mark.current)) return;
    pointed.card = null;
    mark.current.focus({ preventScroll: true });
    mark.current.scrollIntoView({ block: "center" });
  }, [pointed]);
  return (
    <mark ref={mark} class="xa-cited" tabIndex={-1}>
      {children}
    </mark>
  );
}
