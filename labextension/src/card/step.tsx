/** A numbered step: open while it works, and one line once it has finished. */

import type { Step } from "../model/view";
import { visible } from "../text/code";
import { facts } from "../text/format";
import { checked, Checklist } from "./checklist";
import { useSession } from "./context";
import { Icon } from "./icons";
import { STEP_WORDS } from "./status";
import { RemarkView, ReplyView } from "./reply";

export function StepView({ id }: { id: number }) {
  const session = useSession();
  const step = session.store.row("steps", id);
  if (!step) return null;
  const { status, node } = step;
  const opened = session.opened.of(id);
  const entries = session.store.children("steps", id);
  const read = entries.some((entry) => session.reading.of(Number(entry.id)).value);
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
        <Icon name={status} label={STEP_WORDS[status]} />
        <span class="xa-number">{id}</span>
        <span class="xa-title">{visible(step.title)}</span>
        <span class="xa-note">
          {facts(
            node && checked(node.checklist),
            !["pending", "running", "waiting", "done"].includes(status) && STEP_WORDS[status],
          )}
        </span>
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

function Brief({ needs, tools, isolated, checklist }: NonNullable<Step["node"]>) {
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
