/** One task in the list. */

import { Icon, type IconName } from "../card/icons";
import type { Outcome, State } from "../model/view";
import { facts } from "../text/format";
import { dotFor } from "./dots";
import { remove } from "./remove";
import type { Row } from "./tasks";

const STATUS: Record<State | Outcome, [IconName, string]> = {
  pending: ["pending", "Pending"],
  running: ["running", "Running"],
  waiting_for_user: ["waiting", "Waiting for you"],
  paused: ["paused", "Paused"],
  completed: ["done", "Completed"],
  incomplete: ["waiting", "Incomplete"],
  failed: ["failed", "Failed"],
  stopped: ["stopped", "Stopped"],
};
const BIN = "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9";

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** Not "2 minutes ago", which would have to be drawn again and again to stay true. */
function when(seconds: number): string {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? TIME : DATE).format(date);
}

export function RowView({ row, go }: { row: Row; go: () => unknown }) {
  const [icon, words] = STATUS[row.outcome ?? row.state];
  const dot = dotFor([row]);
  const { done, total, prompt } = row;
  return (
    <li class="xa-task" data-xagent={dot}>
      <button type="button" class="xa-task-go" title={prompt} onClick={go}>
        {dot ? <span class="xa-dot" /> : <Icon name={icon} />}
        <span class="xa-task-prompt">{prompt}</span>
        <small>
          {facts(words, total > 0 && `${done} of ${total}`, row.outcome && when(row.created))}
        </small>
        {total > 0 && !row.outcome && <progress aria-hidden value={done} max={total} />}
      </button>
      <button
        type="button"
        class="xa-panel-button"
        aria-label="Delete task"
        title="Delete task"
        onClick={() => void remove(row)}
      >
        <svg class="xa-icon" viewBox="0 0 16 16" aria-hidden>
          <path d={BIN} />
        </svg>
      </button>
    </li>
  );
}
