/** Gives each task its card back, if its notebook was not saved with it. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import { INotebookTracker } from "@jupyterlab/notebook";
import {
  cardsOf,
  codeCells,
  eachNotebook,
  onKernel,
  removeOutput,
  type Context,
} from "../lab/notebooks";
import { listTasks } from "../lab/tasks";
import { getRecord } from "../link/server";
import { headIn, MIME_TYPE, readRecord } from "../protocol/record";
import type { Head } from "../protocol/types";
import { nextCard, sameCard } from "../protocol/view";

/** Fetches a task's record for each cell that it has run under, in their order. */
async function recordsOf(task_id: string, first_turn = 1): Promise<IMimeBundle[]> {
  const data = await getRecord({ task_id, first_turn });
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.continued) return [data];
  return [data, ...(await recordsOf(task_id, nextCard(view.head, view.runs)))];
}

/** Returns when a record's task ended, in milliseconds, or infinity if it has not. */
function endedAt(data: IMimeBundle): number {
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.outcome) return Infinity;
  return Math.max(...view.runs.map(({ ended }) => ended ?? 0)) * 1000;
}

/** The result changes when a cell is run, or gains or loses a card. */
function stateOf(cell: ICodeCellModel): string {
  return String([cell.executionState, ...cardsOf(cell).flatMap((head) => head?.task_id ?? [])]);
}

function putCard(cell: ICodeCellModel, data: IMimeBundle): void {
  const output = { output_type: "display_data", data, metadata: {} };
  const outdated = cardsOf(cell).findIndex(Boolean); // Such a card is from an earlier run.
  if (outdated < 0) {
    cell.outputs.add(output);
    return;
  }
  cell.outputs.set(outdated, output);
  const error = cell.outputs.toJSON().findIndex(({ output_type }) => output_type === "error");
  if (error >= 0) removeOutput(cell, error);
}

/**
 * A replay that found no difference is saved as the record that it repeated. In the kernel where it
 * ran, Undo and follow-ups have to reach the replay, so its card takes that record's place.
 */
function showReplay({ model, sessionContext }: Context, last: ICodeCellModel, data: IMimeBundle) {
  const kernel = sessionContext.session?.kernel?.id;
  const { stands_for } = data[MIME_TYPE] as {
    stands_for?: Pick<Head, "task_id" | "first_turn" | "seq">;
  };
  if (!stands_for || !kernel || headIn(data)?.kernel_id !== kernel) return;
  // A task that has run under several cells names only the last, and the others are above that.
  const cells = codeCells(model.cells);
  for (const cell of cells.slice(0, cells.indexOf(last) + 1).reverse()) {
    const at = cardsOf(cell).findIndex(
      (head) => head?.seq === stands_for.seq && sameCard(stands_for, head),
    );
    if (at < 0) continue;
    const { dirty } = model;
    cell.outputs.set(at, { output_type: "display_data", data, metadata: {} });
    model.dirty = dirty; // Saving would write the same file.
    return;
  }
}

/** `saved` is the time of the file that the page has read. */
async function restoreCards(context: Context, saved: number): Promise<void> {
  const before = new Map(codeCells(context.model.cells).map((cell) => [cell, stateOf(cell)]));
  const tasks = await listTasks(`notebook=${encodeURIComponent(context.localPath)}`);
  for (const [cell, state] of before) {
    const unchanged = () => !cell.isDisposed && stateOf(cell) === state;
    const task = unchanged() && tasks.find(({ cell_id }) => cell_id === cell.id);
    if (!task || cardsOf(cell).some((head) => head?.task_id === task.task_id)) continue;
    const records = await recordsOf(task.task_id);
    const data = records.at(-1) ?? {};
    // If the notebook was saved without a run that had ended by then, the user removed it.
    if (saved < endedAt(data) && unchanged()) putCard(cell, data);
    for (const record of records) showReplay(context, cell, record);
  }
}

/** Resolves once the page is connected to the notebook's kernel. */
function connected(context: Context): Promise<void> {
  return new Promise((resolve) => {
    onKernel(context, (kernel) => {
      const look = () => kernel.connectionStatus === "connected" && resolve();
      kernel.connectionStatusChanged.connect(look);
      look();
    });
  });
}

async function restoreTwice(context: Context): Promise<void> {
  const saved = Date.parse(context.contentsModel?.last_modified ?? "");
  await restoreCards(context, saved);
  // A queued cell may start its task before the page can hear of it from the kernel.
  await connected(context);
  await restoreCards(context, saved);
}

export const restore: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:restore",
  description: "Puts back the cards that a notebook was not saved with.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    eachNotebook(notebooks, (context) => {
      restoreTwice(context).catch((error: unknown) => {
        console.warn("xagent: the notebook's tasks could not be looked up.", error);
      });
    });
  },
};
