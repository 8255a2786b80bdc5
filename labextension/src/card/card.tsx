/** The card: the same under both hosts. */

import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { DAMAGED } from "../model/record";
import type { Session } from "../link/session";
import { isActive } from "../model/view";
import { Composer } from "./composer";
import { SessionContext, useCell, useSession } from "./context";
import { Header } from "./header";
import { KeptView } from "./inbox";
import { QuestionView } from "./question";
import { RunView } from "./run";

export function Card({ session }: { session: Session }) {
  return (
    <SessionContext.Provider value={session}>
      <Frame />
    </SessionContext.Provider>
  );
}

function Frame() {
  const session = useSession();
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  // The server's view gets a fresh start, whatever a damaged record did.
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
    if (!session.steerable.value || session.link.throughKernel) return;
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
      <Foot />
    </div>
  );
}

/** Keys stay in the card, but for Save. Escape hands the keyboard back to the cell. */
function onKeyDown(event: KeyboardEvent) {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) return;
  event.stopPropagation();
  if (event.key === "Escape" && !event.defaultPrevented && !event.isComposing) {
    (event.currentTarget as Element)
      .closest<HTMLElement>(".jp-Cell")
      ?.focus({ preventScroll: true });
  }
}

function Runs() {
  return useSession().store.runs.map(({ key, id }) => <RunView key={key} turn={Number(id)} />);
}

function Foot() {
  const session = useSession();
  const head = session.current.value;
  const connection = session.connection.value;
  const adoptable = !!useCell() && session.adoptable.value;
  return (
    <>
      <div class="xa-foot">
        {head?.state === "paused" && !head.outcome && head.reason && (
          <div class="xa-note">{head.reason}</div>
        )}
        {head?.questions.map((question) => (
          <QuestionView key={question.id} {...question} />
        ))}
        {session.steerable.value &&
          head?.inbox.map((kept) => <KeptView key={kept.id} {...kept} working={isActive(head)} />)}
        {session.uploading.value.map((file) => (
          <div class="xa-note xa-pulse">Attaching {file.name}…</div>
        ))}
        {session.deaf.value && (
          <div class="xa-note">
            The cell is waiting for this run. Interrupt the kernel to stop it.
          </div>
        )}
        {connection === "unknown" && (
          <div class="xa-note">
            {adoptable
              ? "This run is from the notebook’s record. A follow-up goes on from it, and runs none of it again."
              : "This server does not have the task, so the card is read-only."}
          </div>
        )}
        {session.store.head.value?.continued && (
          <div class="xa-note">The conversation goes on under a later cell.</div>
        )}
        {connection === "lost" && (
          <div class="xa-lost" role="status">
            The connection to the server is lost. Reconnecting…
          </div>
        )}
        {session.problem.value && (
          <div class="xa-problem" role="alert">
            {session.problem.value}
          </div>
        )}
      </div>
      {(head ?? adoptable) && <Composer head={head} />}
    </>
  );
}
