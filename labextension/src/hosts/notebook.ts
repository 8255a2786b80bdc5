/** Sees to it that a reload finds every card again. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import { IDocumentManager } from "@jupyterlab/docmanager";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";
import { cell } from "../lab/cell";
import { files } from "../lab/files";
import { inserts } from "../lab/insert";
import { page } from "../lab/page";
import { prompt } from "../lab/prompt";
import { settings } from "../lab/settings";
import { get, getRecord } from "../link/server";
import { MIME_TYPE, readRecord } from "../model/record";
import { panel } from "../panel/plugin";
import { maths } from "./maths";
import { together } from "./together";

type Context = NotebookPanel["context"];

interface Listed {
  task_id: string;
  cell_id: string | null;
}

const isCode = (cell: ICellModel): cell is ICodeCellModel => cell.type === "code";

function taskOf(output: IOutputModel): string | undefined {
  const view = readRecord(output.data[MIME_TYPE]);
  return typeof view === "string" ? undefined : view.head.task_id;
}

/** A card's output is added when its run starts, and replaced when a run ends. */
function saveWithCards(context: Context, documents: IDocumentManager): void {
  let timer: number | undefined;
  // One at a time: a save that overtook another would find the file changed, and ask the user.
  let saving = Promise.resolve();
  async function save() {
    if (context.isDisposed || !documents.autosave || !context.contentsModel?.writable) return;
    await context.save().catch(() => undefined); // JupyterLab has told the user.
  }
  function watch(cells: Iterable<ICellModel>) {
    for (const cell of [...cells].filter(isCode)) {
      cell.outputs.changed.connect((_, { type, newValues }) => {
        if (type === "remove" || !newValues.some(taskOf)) return;
        clearTimeout(timer);
        timer = setTimeout(() => (saving = saving.then(save)), 200);
      });
    }
  }
  watch(context.model.cells);
  context.model.cells.changed.connect((_, { newValues }) => watch(newValues));
}

/** The record of the last cell that continued a task. */
async function latestRecord(task_id: string, first_turn = 1): Promise<IMimeBundle> {
  const data = await getRecord({ task_id, first_turn });
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.continued) return data;
  return latestRecord(task_id, first_turn + Math.max(view.runs.length, 1));
}

/** When a record's task ended, in milliseconds. One that goes on ends later than anything. */
function ending(data: IMimeBundle): number {
  const view = readRecord(data[MIME_TYPE]);
  if (typeof view === "string" || !view.head.outcome) return Infinity;
  return Math.max(...view.runs.map(({ ended }) => ended ?? 0)) * 1000;
}

/** Give each task its card back, if the notebook was not saved with it. */
async function restoreCards(context: Context): Promise<void> {
  const saved = Date.parse(context.contentsModel?.last_modified ?? "");
  const path = `tasks?notebook=${encodeURIComponent(context.localPath)}`;
  const { tasks } = await get<{ tasks: Listed[] }>(path);
  for (const cell of [...context.model.cells].filter(isCode)) {
    const task = tasks.find(({ cell_id }) => cell_id === cell.id); // The cell's newest.
    const { outputs } = cell;
    const shown = () => Array.from({ length: outputs.length }, (_, at) => taskOf(outputs.get(at)));
    if (!task || shown().includes(task.task_id)) continue;
    const data = await latestRecord(task.task_id);
    // Whoever saved the notebook without a run that had ended did not want it there.
    if (saved >= ending(data) || shown().includes(task.task_id)) continue;
    const output = { output_type: "display_data", data, metadata: {} };
    const outdated = shown().findIndex(Boolean); // From before the cell was run again.
    if (outdated < 0) outputs.add(output);
    else outputs.set(outdated, output);
  }
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:notebook",
  description: "Saves a notebook when an agent's run starts or ends, and puts lost cards back.",
  autoStart: true,
  requires: [INotebookTracker, IDocumentManager],
  activate(_, notebooks: INotebookTracker, documents: IDocumentManager) {
    const adopted = new WeakSet<Context>(); // Two views of a notebook share one.
    async function adopt({ context }: NotebookPanel) {
      if (adopted.has(context)) return;
      adopted.add(context);
      await context.ready;
      saveWithCards(context, documents);
      await restoreCards(context).catch((error: unknown) => {
        console.warn("xagent: the notebook's tasks could not be looked up.", error);
      });
    }
    notebooks.forEach((panel) => void adopt(panel));
    notebooks.widgetAdded.connect((_, panel) => void adopt(panel));
  },
};

export default [plugin, maths, together, page, cell, files, settings, panel, inserts, prompt];
