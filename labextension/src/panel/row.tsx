import { Icon } from "../card/parts/icons";
import { STATUS } from "../card/parts/status";
import { needsUser } from "../lab/tasks";
import type { TaskRow } from "../protocol/types";
import { facts } from "../text/format";
import { deleteTask } from "./delete";
import { dotFor } from "./dots";

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** This avoids "2 minutes ago", which would have to be redrawn to stay true. */
function when(seconds: number): string {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? TIME : DATE).format(date);
}

export function RowView({ row, go }: { row: TaskRow; go: () => unknown }) {
  const [icon, words] = STATUS[needsUser(row) ? "waiting_for_user" : (row.outcome ?? row.state)];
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
        onClick={() => void deleteTask(row)}
      >
        <Icon name="bin" />
      </button>
    </li>
  );
}
