/** One turn: the request, what was done about it, and how it ended. */

import type { Outcome, Run } from "../model/view";
import { capital, count, facts, spent, took } from "../text/format";
import { Checklist } from "./checklist";
import { useSession } from "./context";
import { Files } from "./files";
import { Graph } from "./graph";
import { Icon, type IconName } from "./icons";
import { Processes } from "./process";
import { RemarkView, ReplyView, Said } from "./reply";
import { StepView } from "./step";

export const OUTCOME_ICONS: Record<Outcome, IconName> = {
  completed: "done",
  incomplete: "waiting",
  failed: "failed",
  stopped: "stopped",
};

export function RunView({ turn }: { turn: number }) {
  const run = useSession().store.row("runs", turn);
  if (!run) return null;
  return (
    <div class="xa-run">
      {run.resumed ? <div class="xa-note">Resumed</div> : <Said text={run.prompt} tag="You" />}
      <Timeline turn={turn} />
      {run.outcome === "completed" && run.checklist.length > 0 ? (
        <details class="xa-more">
          <summary>
            <Icon name="chevron" />
            Checklist
          </summary>
          <Checklist items={run.checklist} />
        </details>
      ) : (
        <Checklist items={run.checklist} />
      )}
      <Processes turn={turn} />
      {run.ended !== null && <Ending {...run} />}
    </div>
  );
}

/** Apart from the run's row, which every event changes. */
function Timeline({ turn }: { turn: number }) {
  const entries = useSession().store.children("runs", turn);
  const rows = entries.map(({ key, table, id }) => {
    const Row = table === "steps" ? StepView : table === "replies" ? ReplyView : RemarkView;
    return <Row key={key} id={Number(id)} />;
  });
  const plan = entries.findIndex((entry) => entry.planned);
  return rows.toSpliced(Math.max(plan, 0), 0, <Graph key="plan" turn={turn} />);
}

function Ending({ outcome, reason, summary }: Run) {
  const { steps, calls, seconds, usage, variables, files } = summary;
  return (
    <div class="xa-ending" data-outcome={outcome}>
      {outcome && (
        <span class="xa-line">
          <Icon name={OUTCOME_ICONS[outcome]} />
          <strong>{capital(outcome)}</strong>
        </span>
      )}
      {reason && <span class="xa-reason">{reason}</span>}
      <span class="xa-summary xa-note">
        <span>
          {facts(
            steps > 0 && count(steps, "step"),
            calls > 0 && count(calls, "call"),
            took(seconds ?? 0),
            ...spent(usage),
          )}
        </span>
        {variables.length > 0 && (
          <span class="xa-changed">
            Variables changed:{" "}
            {variables.map((name) => (
              <code>{name}</code>
            ))}
          </span>
        )}
        {files.length > 0 && (
          <span class="xa-changed">
            Files changed: <Files names={files} />
          </span>
        )}
      </span>
    </div>
  );
}
