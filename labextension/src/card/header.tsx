/** Shows the task's status, and the buttons that pause, resume and stop it. */

import type { Head, Run } from "../protocol/types";
import { isActive } from "../protocol/view";
import { allowance, capital, duration, facts, spent } from "../text/format";
import { useSession } from "./parts/context";
import { Icon } from "./parts/icons";
import { Button } from "./parts/inputs";
import { planOf, taskStatus } from "./parts/status";
import { checked } from "./run/checklist";

function mode({ mode, chosen }: Run): string {
  return mode === "auto" && chosen ? `Auto → ${capital(chosen)}` : capital(chosen ?? mode);
}

export function Header() {
  const session = useSession();
  const head = session.store.head.value;
  if (!head && session.connection.value === "unknown") return null;
  const current = !!session.current.value;
  const last = session.store.runs.at(-1);
  const run = last && session.store.row("runs", last.id);
  const [icon, words] = taskStatus(head, current, run);
  const plan = run ? planOf(run, (id) => session.store.row("steps", id)) : [];
  const items = plan.map(({ title, status }) => ({ title, done: status === "done" }));
  const failed = plan.filter(({ status }) => status === "failed").length;
  return (
    <div class="xa-header">
      <span class="xa-status xa-line" role="status">
        <Icon name={icon} />
        {words}
      </span>
      {head && run && (
        <span class="xa-facts xa-note">
          {facts(
            mode(run),
            checked(items.length ? items : run.checklist),
            failed > 0 && `${failed} failed`,
            // When there is a composer, it names the model instead.
            !session.controllable.value && !run.replayed && (run.models?.join(", ") ?? head.model),
            current && run.ended === null && duration(session.now.value - run.started),
            // After a task's only run has ended, that run's summary shows the same usage.
            ...(run.ended === null || run.id > 1 ? spent(head.usage, "") : []),
            ...(run.ended === null ? allowance(head.options, run.summary.usage) : []),
          )}
        </span>
      )}
      <span class="xa-actions xa-end">
        {head ? session.controllable.value && <Controls {...head} /> : <Stop now={false} />}
      </span>
    </div>
  );
}

function Controls(head: Head) {
  const session = useSession();
  const { transition, outcome } = head;
  const resumable = !isActive(head) && outcome !== "completed";
  const review = (button: Element) =>
    button.closest(".xa-card")?.querySelector(".xa-asks")?.scrollIntoView({ block: "center" });
  return (
    <>
      {head.state !== "waiting_for_user" && head.approvals.length > 0 && (
        <Button look="quiet" icon="waiting" onClick={review}>
          {head.approvals.length} to approve
        </Button>
      )}
      {head.blocking && !outcome && (
        <Button
          look="quiet"
          title="Free the kernel for other cells while the task goes on"
          onClick={() => session.send({ type: "background" })}
        >
          Run in background
        </Button>
      )}
      {outcome !== "completed" && (
        <Button
          icon={resumable ? "resume" : "paused"}
          disabled={transition !== null || head.ending}
          onClick={() => session.send({ type: resumable ? "resume" : "pause" })}
        >
          {resumable ? "Resume" : "Pause"}
        </Button>
      )}
      {!outcome && <Stop now={transition === "cancelling"} />}
    </>
  );
}

function Stop({ now }: { now: boolean }) {
  const session = useSession();
  return (
    <Button
      icon="stopped"
      title={now ? "Interrupt the work under way" : "Stop once the work under way has finished"}
      onClick={() => session.send({ type: now ? "stop" : "cancel" })}
    >
      {now ? "Stop now" : "Stop"}
    </Button>
  );
}
