/** Draws everything below the runs: questions, waiting messages, problems and the composer. */

import { whyOffline } from "../../link/server";
import { QuestionView } from "../asking/question";
import { useCell, useSession } from "../parts/context";
import { typed } from "../parts/drafts";
import { Unsent } from "./attached-row";
import { Composer } from "./composer";
import { InboxItem } from "./inbox";

export function Tray() {
  const session = useSession();
  const head = session.current.value;
  const connection = session.connection.value;
  const cell = useCell();
  // A copy of the task's notebook has another path and kernel. Save As changes only the path.
  const copied =
    !!cell && !!head?.notebook && head.notebook !== cell.notebook && head.kernel_id !== cell.kernel;
  const adoptable = copied ? head.outcome === "completed" : !!cell && session.adoptable.value;
  function rescue(text: string) {
    const message = typed(session, "message");
    message.value = message.value ? `${message.value}\n${text}` : text;
  }
  return (
    <>
      <div class="xa-foot">
        {head?.state === "paused" && !head.outcome && head.reason && (
          <div class="xa-note">{head.reason}</div>
        )}
        {head?.questions.map((question) => (
          <QuestionView key={question.id} {...question} rescue={rescue} />
        ))}
        {session.controllable.value &&
          head?.inbox.map((message) => (
            <InboxItem key={message.id} {...message} steerable={head.steerable} rescue={rescue} />
          ))}
        {head?.attachments?.map(({ name, sent }) => !sent && <Unsent key={name} name={name} />)}
        {session.uploading.value.map((file) => (
          <div class="xa-note xa-pulse">Attaching {file.name}…</div>
        ))}
        {session.kernelBusy.value && (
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
        {copied && (
          <div class="xa-note">
            This run belongs to {head.notebook}.{" "}
            {adoptable
              ? "A follow-up goes on from it in this notebook, and runs none of it again."
              : "Whatever you do on this card, it does in that notebook and its kernel."}
          </div>
        )}
        {session.store.head.value?.continued && (
          <div class="xa-note">The conversation goes on under a later cell.</div>
        )}
        {connection === "lost" && (
          <div class="xa-lost" role="status">
            {whyOffline()}
          </div>
        )}
        {session.problem.value && (
          <div class="xa-problem" role="alert">
            {session.problem.value}
          </div>
        )}
      </div>
      {(head ?? adoptable) && <Composer head={adoptable ? null : head} />}
    </>
  );
}
