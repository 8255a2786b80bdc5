/** These palette commands pause and stop the current notebook's task. */

import type { INotebookTracker } from "@jupyterlab/notebook";
import { addCommand, type Registries } from "../lab/palette";
import type { Tasks } from "../lab/tasks";
import { get, post } from "../link/server";
import type { Head, TaskRow } from "../protocol/types";
import { isActive } from "../protocol/view";
import { hasCard } from "./navigation";

function pause({ task_id }: TaskRow): Promise<unknown> {
  return post(`task/${task_id}/command`, { type: "pause" });
}

/** As on the card, the first Stop lets the work under way finish, and a second interrupts it. */
async function stop({ task_id }: TaskRow): Promise<unknown> {
  const { transition } = await get<Pick<Head, "transition">>(`task/${task_id}/status`);
  return post(`task/${task_id}/command`, { type: transition === "cancelling" ? "stop" : "cancel" });
}

export function addTaskCommands(
  registries: Registries,
  notebooks: INotebookTracker,
  tasks: Tasks,
): void {
  function add(id: string, label: string, act: typeof stop, fits: (row: TaskRow) => boolean) {
    function target(): TaskRow | undefined {
      const path = notebooks.currentWidget?.context.localPath;
      const rows = tasks.live.peek().filter(({ notebook }) => notebook === path);
      const row = rows.find((row) => hasCard(notebooks.activeCell, row)) ?? rows.find(fits);
      return row && fits(row) ? row : undefined;
    }
    async function run() {
      const row = target();
      if (row) await act(row);
    }
    addCommand(registries, { id, label, isEnabled: () => !!target(), run });
  }
  add("xagent:pause", "Pause Agent", pause, isActive);
  add("xagent:stop", "Stop Agent", stop, () => true);
}
