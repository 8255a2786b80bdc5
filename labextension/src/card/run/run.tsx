/** Draws one turn: the request, what was done about it, and how it ended. */

import { useComputed } from "@preact/signals";
import type { Entry } from "../../protocol/store";
import { Footer } from "../footer/footer";
import { useSession } from "../parts/context";
import { More } from "../parts/inputs";
import { Checklist } from "./checklist";
import { Graph } from "./graph";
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
        <More title="Checklist">
          <Checklist items={run.checklist} />
        </More>
      ) : (
        <Checklist items={run.checklist} />
      )}
      <Processes turn={turn} />
      {run.ended !== null && <Footer run={run} />}
    </div>
  );
}

/** Rows come in groups, so that a new one redraws and lays out only its own group. */
const GROUP = 25;

/** This is separate from `RunView`, which every event redraws. */
function Timeline({ turn }: { turn: number }) {
  const entries = useSession().store.children("runs", turn);
  const length = Math.ceil(entries.length / GROUP);
  return (
    <>
      {Array.from({ length }, (_, at) => (
        <Group key={at} turn={turn} start={at * GROUP} />
      ))}
      {/* The graph goes before the plan's first step, or here if a later run took all the steps. */}
      {!entries.some((entry) => entry.planned) && <Graph turn={turn} />}
    </>
  );
}

function Group({ turn, start }: { turn: number; start: number }) {
  const { store } = useSession();
  // The entries are compared as JSON, so a change to another group does not redraw this one.
  const listed = useComputed(() => {
    const entries = store.children("runs", turn);
    const plan = entries.find((entry) => entry.planned);
    return JSON.stringify([entries.slice(start, start + GROUP), plan?.key]);
  });
  const [entries, plan] = JSON.parse(listed.value) as [Entry[], string | null];
  return (
    <div class="xa-rows">
      {entries.flatMap(({ key, table, id }) => {
        const Row = table === "steps" ? StepView : table === "replies" ? ReplyView : RemarkView;
        const row = <Row key={key} id={Number(id)} />;
        return key === plan ? [<Graph key="plan" turn={turn} />, row] : row;
      })}
    </div>
  );
}
