/** Draws a task's card, which is the same in the widget and in the MIME renderer. */

import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { CELL_CLASS } from "../patches";
import { DAMAGED } from "../protocol/record";
import { Tray } from "./composer/tray";
import { Header } from "./header";
import { useSession } from "./parts/context";
import { RunView } from "./run/run";

export function Card() {
  const session = useSession();
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  // A damaged record may have broken the card, so it is drawn afresh from the server's view.
  useEffect(() => {
    if (error) retry();
  }, [session.trusted.value]);
  const [dropping, setDropping] = useState(false);
  if (error) {
    const words = session.trusted.value ? "This card failed. Reload the page." : DAMAGED;
    return <div class="xa-card xa-message">{words}</div>;
  }

  function onDrag(event: DragEvent) {
    const { dataTransfer, type } = event;
    if (!dataTransfer?.types.includes("Files")) return;
    if (!session.controllable.value || session.link.throughKernel) return;
    event.preventDefault();
    event.stopPropagation();
    setDropping(type === "dragover");
    if (type === "drop") void session.attach([...dataTransfer.files]);
  }

  return (
    <div
      class={dropping ? "xa-card xa-dropping" : "xa-card"}
      role="group"
      aria-label="Agent"
      onKeyDown={onKeyDown}
      onDragOver={onDrag}
      onDragLeave={onDrag}
      onDrop={onDrag}
    >
      <Header />
      <Runs />
      <Tray />
    </div>
  );
}

/** Only the Save shortcut reaches the notebook. Escape hands the keyboard back to the cell. */
function onKeyDown(event: KeyboardEvent) {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) return;
  event.stopPropagation();
  if (event.key === "Escape" && !event.defaultPrevented && !event.isComposing) {
    (event.currentTarget as Element)
      .closest<HTMLElement>(`.${CELL_CLASS}`)
      ?.focus({ preventScroll: true });
  }
}

function Runs() {
  return useSession().store.runs.map(({ key, id }) => <RunView key={key} turn={Number(id)} />);
}
