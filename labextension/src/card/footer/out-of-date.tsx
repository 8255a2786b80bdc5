/** Says that a run's answer may no longer hold, and offers to bring it up to date. */

import type { Run } from "../../protocol/types";
import { useCell, useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { Button } from "../parts/inputs";
import { WithNames } from "../parts/names";

/** `last` is true for a cell's last run, while its task is at rest. */
export function OutOfDate({ run, last }: { run: Run; last: boolean }) {
  const session = useSession();
  const cell = useCell();
  const { store } = session;
  const next = store.row("runs", run.id + 1);
  if (next?.updates && next.outcome === "completed" && !run.outdated?.length)
    return <div class="xa-note">This is the old answer. The next one replaces it.</div>;
  if (!run.out_of_date && !(run.differs && last)) return null;

  const runs = store.runs.flatMap(({ id }) => store.row("runs", id) ?? []);
  const replayable = cell && store.head.value?.key && !runs.some(({ undone }) => undone);
  const changed = !!run.differs || !!run.outdated?.length;
  // The actions are on the whole cell, so they are offered once, with its last notice.
  const mine = !runs.some((other) => other.id > run.id && (other.out_of_date || other.differs));
  const idle = !session.current.value || !!session.current.value.outcome;
  const reruns = mine && idle && changed && replayable;
  const updates = last && !changed && session.controllable.value;
  const actions = (reruns || updates) && (
    <div class="xa-actions">
      {reruns && (
        <Button
          look="primary"
          title="Run this cell’s recorded code again, with no model"
          onClick={() => session.attempt(cell.runAgain("code"))}
        >
          Run the code on the new data
        </Button>
      )}
      <Button
        look={reruns ? undefined : "primary"}
        title={`${reruns ? "Run the code again, then ask" : "Ask"} the model once, for a new answer`}
        onClick={() =>
          reruns
            ? session.attempt(cell.runAgain("answer"))
            : session.send({ type: "update_answer" })
        }
      >
        Update the answer
      </Button>
    </div>
  );
  if (!run.out_of_date) return actions || null;
  return (
    <div class="xa-outdated" role="group" aria-label="Out of date">
      <div class="xa-line">
        <Icon name="waiting" />
        <strong>Out of date</strong>
      </div>
      <div>
        <WithNames text={run.out_of_date} />
      </div>
      {actions}
    </div>
  );
}
