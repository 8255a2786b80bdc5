/**
 * Removes the error that a cell raised for its run, once the task has gone on.
 *
 * `xagent_jupyter/protocol/record/raised.py` words that error, and removes it from a saved file.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import { INotebookTracker } from "@jupyterlab/notebook";
import {
  cardsOf,
  codeCells,
  eachNotebook,
  onOutput,
  removeOutput,
  type Context,
} from "../lab/notebooks";
import { ITasks, type Tasks } from "../lab/tasks";
import { getRecord } from "../link/server";
import { MIME_TYPE, readRecord } from "../protocol/record";
import type { Run } from "../protocol/types";
import { capital } from "../text/format";

function message({ outcome, reason }: Run): string | undefined {
  if (!outcome || outcome === "completed") return undefined;
  const words = reason.trim().split(/\s+/).join(" ");
  return capital(outcome) + (words ? `: ${words}` : ".");
}

function isOutdated(error: unknown, runs: Run[]): boolean {
  const messages: unknown[] = runs.toSorted((one, other) => one.id - other.id).map(message);
  return messages.includes(error) && error !== messages.at(-1);
}

/** Finds a cell's `AgentError`, and the card before it. */
function raisedIn(cell: ICodeCellModel) {
  const { outputs } = cell;
  for (let at = 0; at < outputs.length; at++) {
    const output = outputs.get(at);
    if (output.type !== "error" || output.toJSON().ename !== "AgentError") continue;
    const card = cardsOf(cell).slice(0, at).findLast(Boolean);
    return card && { output, at, card };
  }
  return undefined;
}

/** This asks the server for the record, since the cell's own is updated only when a run ends. */
async function dropIfOutdated(cell: ICodeCellModel): Promise<void> {
  const raised = raisedIn(cell);
  // The server does not have another machine's run, whose error stays as it came.
  const data = raised && (await getRecord(raised.card).catch(() => undefined));
  if (!data || cell.isDisposed) return;
  const [view, now] = [readRecord(data[MIME_TYPE]), raisedIn(cell)];
  if (typeof view === "string" || now?.output !== raised.output) return;
  if (isOutdated(now.output.toJSON().evalue, view.runs)) removeOutput(cell, now.at);
}

function watch(context: Context, tasks: Tasks): void {
  const { model } = context;
  for (const cell of codeCells(model.cells)) void dropIfOutdated(cell);
  onOutput(model, (cell, { type }) => {
    if (type === "error") void dropIfOutdated(cell);
  });
  const stop = tasks.onRun(({ task_id }) => {
    for (const cell of codeCells(model.cells))
      if (raisedIn(cell)?.card.task_id === task_id) void dropIfOutdated(cell);
  });
  context.disposed.connect(stop);
}

export const errors: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:errors",
  description: "Removes the error of a run that has been resumed or followed up.",
  autoStart: true,
  requires: [INotebookTracker, ITasks],
  activate(_, notebooks: INotebookTracker, tasks: Tasks) {
    eachNotebook(notebooks, (context) => watch(context, tasks));
  },
};
