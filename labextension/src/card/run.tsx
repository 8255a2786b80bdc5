/** One turn: the request, what was done about it, and how it ended. */

import { Checklist } from "./checklist";
import { useSession } from "./context";
import { Footer } from "./footer";
import { Graph } from "./graph";
import { Icon } from "./icons";
import { Processes } from "./process";
import { RemarkView, ReplyView, Said } from "./reply";
import { StepView } from "./step";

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
      {run.ended !== null && <Footer run={run} />}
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
