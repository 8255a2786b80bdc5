/** Gives each task its card back, if its notebook was not saved with it. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import { INotebookTracker } from "@jupyterlab/notebook";
import { get, getRecord } from "../link/server";
import { MIME_TYPE, readRecord } from "../model/record";
import { nextCard } from "../model/view";
import { cardsOf, codeCells, eachNotebook, type Context } from "./notebooks";

interface Listed {
  task_id: string;
  cell_id: string | null;
}

/** The record of the last cell that continued a task. */
async function latestRecord(task_id: string, first_turn = 1): Promise<IMimeBundle> {
  const data = await getRecord({ task_id, first_turn });
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.continued) return data;
  return latestRecord(task_id, nextCard(view.head, view.runs));
}

/** When a record's task ended, in milliseconds. One that goes on ends later than anything. */
function ending(data: IMimeBundle): number {
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.outcome) return Infinity;
  return Math.max(...view.runs.map(({ ended }) => ended ?? 0)) * 1000;
}

async function restoreCards(context: Context): Promise<void> {
  const saved = Date.parse(context.contentsModel?.last_modified ?? "");
  const path = `tasks?notebook=${encodeURIComponent(context.localPath)}`;
  const { tasks } = await get<{ tasks: Listed[] }>(path);
  for (const cell of codeCells(context.model.cells)) {
    const task = tasks.find(({ cell_id }) => cell_id === cell.id); // The cell's newest.
    const shown = () => cardsOf(cell).map((head) => head?.task_id);
    if (!task || shown().includes(task.task_id)) continue;
    const data = await latestRecord(task.task_id);
    // Whoever saved the notebook without a run that had ended did not want it there.
    if (saved >= ending(data) || shown().includes(task.task_id)) continue;
    const output = { output_type: "display_data", data, metadata: {} };
    const outdated = shown().findIndex(Boolean); // From before the cell was run again.
    if (outdated < 0) cell.outputs.add(output);
    else cell.outputs.set(outdated, output);
  }
}

export const restore: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:restore",
  description: "Puts back the cards that a notebook was not saved with.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    eachNotebook(notebooks, (context) => {
      restoreCards(context).catch((error: unknown) => {
        console.warn("xagent: the notebook's tasks could not be looked up.", error);
      });
    });
  },
};
