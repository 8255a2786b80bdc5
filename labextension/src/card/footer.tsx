/** How a run ended, and what can be done with it. */

import { useState } from "preact/hooks";
import type { Cell } from "../link/cell";
import { getRecord, post } from "../link/server";
import { isActive, type Head, type Outcome, type Run } from "../model/view";
import { capital, count, facts, spent, took } from "../text/format";
import { useCell, useSession } from "./context";
import { Button } from "./controls";
import { Files } from "./files";
import { Icon, type IconName } from "./icons";
import { lastAsked, Sent } from "./sent";
import { Undo } from "./undo";

const ICONS: Record<Outcome, IconName> = {
  completed: "done",
  incomplete: "waiting",
  failed: "failed",
  stopped: "stopped",
};

export function verdict(outcome: Outcome, run?: Run): [IconName, string] {
  if (outcome === "completed" && run?.undone) return ["undone", "Undone"];
  if (outcome !== "completed" || !run?.replayed) return [ICONS[outcome], capital(outcome)];
  return ["replayed", run.recalled ? "From the record" : "Replayed"];
}

export function Footer({ run }: { run: Run }) {
  const session = useSession();
  const cell = useCell();
  const [panel, setPanel] = useState<"sent" | "undo">();
  const [news, setNews] = useState("");
  const { store } = session;
  const head = store.head.value as Head;
  const idle = !(session.current.value && isActive(head));
  // What concerns the whole cell is offered once.
  const last = idle && store.runs.at(-1)?.id === run.id;
  const worked = last && store.runs.some(({ id }) => hasCode(store.row("runs", id)));
  const reply = lastAsked(session, run.id);

  const opens = (name: typeof panel) => ({
    expanded: panel === name,
    onClick: () => setPanel(panel === name ? undefined : name),
  });

  async function keep(cell: Cell) {
    const data = session.vouched.value ? await getRecord(head) : session.saved?.();
    const { cells } = await post<{ cells: Record<string, string>[] }>("cells", { data });
    const sources = cells.flatMap(({ cell_type, source = "" }) =>
      cell_type === "code" ? source : [],
    );
    cell.addBelow(sources);
    setNews(sources.length ? `Added ${count(sources.length, "cell")} below.` : "No code to keep.");
  }

  return (
    <>
      <div class="xa-footer">
        <Ending {...run} />
        <span class="xa-actions xa-end xa-small">
          {cell && last && run.replayed && (
            <Button
              look="quiet"
              title="Run this cell again, with the model and not the record"
              onClick={() => session.attempt(cell.runAnew())}
            >
              Ask the model anew
            </Button>
          )}
          {cell && worked && (session.served.value || session.saved) && (
            <Button
              look="quiet"
              title="Add the code that worked as cells below, without running them"
              onClick={({ detail }) => detail < 2 && session.attempt(keep(cell))}
            >
              Keep the code
            </Button>
          )}
          {session.served.value && idle && run.undoable && (
            <Button look="quiet" title="See what can be put back" {...opens("undo")}>
              Undo…
            </Button>
          )}
          {reply !== undefined && (
            <Button look="quiet" title="The run’s last request to the model" {...opens("sent")}>
              What was sent
            </Button>
          )}
        </span>
      </div>
      {panel === "sent" && reply !== undefined && <Sent reply={reply} />}
      {panel === "undo" && (
        <Undo
          turn={run.id}
          close={(news) => {
            setPanel(undefined);
            setNews(news);
          }}
        />
      )}
      {news && (
        <div class="xa-note xa-news" role="status">
          {news}
        </div>
      )}
    </>
  );
}

const hasCode = (run?: Run) => !!run?.summary.steps && !run.undone;

function Ending(run: Run) {
  const { outcome, reason, summary } = run;
  const { steps, calls, seconds, usage, variables, files } = summary;
  const [icon, words] = outcome ? verdict(outcome, run) : [];
  return (
    <div class="xa-ending" data-outcome={outcome}>
      {icon && (
        <span class="xa-line">
          <Icon name={icon} />
          <strong>{words}</strong>
        </span>
      )}
      {reason && <span class="xa-reason">{reason}</span>}
      <span class="xa-summary xa-note">
        <span>
          {facts(
            run.undone && outcome !== "completed" && "Undone",
            run.replayed && (run.recalled ? "Nothing was run" : "No model was called"),
            steps > 0 && count(steps, "step"),
            calls > 0 && count(calls, "call"),
            !run.recalled && took(seconds ?? 0),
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
