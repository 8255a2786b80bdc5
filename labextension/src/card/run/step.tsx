/** Draws a numbered step, which is open while it works and folds to a line when it finishes. */

import type { Entry, Store } from "../../protocol/store";
import type { Call, PlanNode, Step } from "../../protocol/types";
import { visible } from "../../text/code";
import { facts } from "../../text/format";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { callStatus, STEP_WORDS, type Status } from "../parts/status";
import { checked, Checklist } from "./checklist";
import { RemarkView, ReplyView } from "./reply";

export function StepView({ id }: { id: number }) {
  const session = useSession();
  const step = session.store.row("steps", id);
  if (!step) return null;
  const { status, node } = step;
  const opened = session.opened.of(id);
  const entries = session.store.children("steps", id);
  const read = entries.some((entry) => session.reading.of(Number(entry.id)).value);
  const [icon, words, noted] = stepStatus(step, node ? [] : callsOf(session.store, entries));
  const open = status === "waiting" || (opened.value ?? (status === "running" || read));

  /** A step in which the user has selected text must not fold under them when it finishes. */
  function keepOpen({ target }: MouseEvent) {
    const selecting = !getSelection()?.isCollapsed;
    if (open && selecting && !(target as Element).closest("button")) opened.value = true;
  }

  return (
    <div class="xa-step" data-step={id} data-status={status}>
      <button
        type="button"
        class="xa-fold"
        aria-expanded={open}
        onClick={() => (opened.value = !open)}
      >
        <Icon name={icon} label={words} />
        <span class="xa-number">{id}</span>
        <span class="xa-title">{visible(step.title)}</span>
        <span class="xa-note">{facts(node && checked(node.checklist), noted && words)}</span>
        <Icon name="chevron" />
      </button>
      <div class="xa-step-body" onClick={keepOpen}>
        {open && node && <Brief {...node} />}
        {entries.map(({ key, table, id }) =>
          table === "replies" ? (
            <ReplyView key={key} id={Number(id)} folded={!open} />
          ) : (
            open && <RemarkView key={key} id={Number(id)} />
          ),
        )}
        {open && status === "failed" && node && (
          <div class="xa-problem">{node.failures.at(-1)}</div>
        )}
      </div>
    </div>
  );
}

function callsOf(store: Store, replies: Entry[]): Call[] {
  const entries = replies.flatMap(({ id }) => store.children("replies", id));
  return entries.flatMap(({ id }) => store.row("calls", id) ?? []);
}

/** Returns a step's icon, its words, and whether the words are worth writing beside the icon. */
function stepStatus({ status }: Step, [first, second]: Call[]): [...Status, boolean] {
  const plain = ["pending", "running", "waiting", "done"].includes(status);
  if (plain || !first || status === "paused") return [status, STEP_WORDS[status], !plain];
  // Each of several calls says how it ended, and no one word would be true of them all.
  return second ? ["mixed", "Not all done", false] : [...callStatus(first), true];
}

function Brief({ needs, tools, isolated, checklist }: PlanNode) {
  const brief = facts(
    needs.length > 0 && `After ${needs.length > 1 ? "steps" : "step"} ${needs.join(", ")}`,
    tools.length > 0 && `Suggested tools: ${tools.join(", ")}`,
    isolated && "In a kernel of its own",
  );
  return (
    <>
      {brief && <div class="xa-note">{brief}</div>}
      <Checklist items={checklist} />
    </>
  );
}
