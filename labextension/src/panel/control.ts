/** Palette commands that pause and stop the current notebook's task. */

import type { INotebookTracker } from "@jupyterlab/notebook";
import { addCommand, type Registries } from "../lab/command";
import { get, post } from "../link/server";
import { isActive, type Head } from "../model/view";
import { hasCard } from "./places";
import type { Row, Tasks } from "../lab/tasks";

function pause({ task_id }: Row): Promise<unknown> {
  return post(`task/${task_id}/command`, { type: "pause" });
}

/** As on the card: first once the work under way has finished, and a second time at once. */
async function stop({ task_id }: Row): Promise<unknown> {
  const { transition } = await get<Pick<Head, "transition">>(`task/${task_id}/status`);
  return post(`task/${task_id}/command`, { type: transition === "cancelling" ? "stop" : "cancel" });
}

export function addControls(
  registries: Registries,
  notebooks: INotebookTracker,
  tasks: Tasks,
): void {
  function add(id: string, label: string, act: typeof stop, fits: (row: Row) => boolean) {
    function target(): Row | undefined {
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
