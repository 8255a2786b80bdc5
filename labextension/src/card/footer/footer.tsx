/** Offers the actions on a run that has ended, such as Undo. */

import { useRef, useState } from "preact/hooks";
import type { Head, Run } from "../../protocol/types";
import { isActive } from "../../protocol/view";
import { useCell, useSession } from "../parts/context";
import { Button, moveFocusFrom } from "../parts/inputs";
import { Keep } from "./keep";
import { OutOfDate } from "./out-of-date";
import { canBeSkill, SaveSkill } from "./save-skill";
import { lastAsked, Sent } from "./sent";
import { Summary } from "./summary";
import { Undo } from "./undo";

export function Footer({ run }: { run: Run }) {
  const session = useSession();
  const cell = useCell();
  const [drawer, setDrawer] = useState<"sent" | "skill" | "undo">();
  const [news, setNews] = useState("");
  const { store } = session;
  const head = store.head.value as Head;
  const idle = !(session.current.value && isActive(head));
  // Actions on the whole cell are offered only under its last run.
  const last = idle && store.runs.at(-1)?.id === run.id;
  const undoable = session.served.value && idle && run.undoable;
  const root = useRef<HTMLDivElement>(null);
  const reply = lastAsked(session, run.id);
  const teaches = last && canBeSkill(session, run);

  function close(news: string) {
    moveFocusFrom(root.current);
    setDrawer(undefined);
    setNews(news);
  }
  const opens = (name: typeof drawer) => ({
    expanded: drawer === name,
    onClick: () => setDrawer(drawer === name ? undefined : name),
  });

  return (
    <>
      <OutOfDate run={run} last={last} />
      <div class="xa-footer" ref={root}>
        <Summary {...run} />
        <span class="xa-actions xa-end xa-small">
          {cell && last && (run.replayed || run.differs || run.out_of_date) && (
            <Button
              look="quiet"
              title="Run this cell again, with the model and not the record"
              onClick={() => session.attempt(cell.runAgain("anew"))}
            >
              Ask the model anew
            </Button>
          )}
          {last && <Keep tell={setNews} />}
          {teaches && (
            <Button look="quiet" title="Keep this method for later requests" {...opens("skill")}>
              Save as a skill
            </Button>
          )}
          {undoable && (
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
      {drawer === "sent" && reply !== undefined && <Sent reply={reply} />}
      {drawer === "undo" && undoable && <Undo turn={run.id} close={close} />}
      {drawer === "skill" && teaches && <SaveSkill close={close} />}
      {news && (
        <div class="xa-note xa-news" role="status">
          {news}
        </div>
      )}
    </>
  );
}
