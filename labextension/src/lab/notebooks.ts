/** Several plugins share these helpers for JupyterLab's notebooks. */

import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import type { INotebookModel, INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";
import type { Kernel } from "@jupyterlab/services";
import { headIn } from "../protocol/record";
import type { Head } from "../protocol/types";

const WIDGET = "application/vnd.jupyter.widget-view+json";

export type Context = NotebookPanel["context"];

/** Visits each notebook panel that is open now, and each one that is opened later. */
export function eachPanel(
  notebooks: INotebookTracker,
  visit: (panel: NotebookPanel) => void,
): void {
  notebooks.forEach(visit);
  notebooks.widgetAdded.connect((_, panel) => visit(panel));
}

/** Visits each notebook once, after it has loaded, however many panels show it. */
export function eachNotebook(notebooks: INotebookTracker, visit: (context: Context) => void): void {
  const seen = new WeakSet<Context>();
  eachPanel(notebooks, ({ context }) => {
    if (seen.has(context)) return;
    seen.add(context);
    void context.ready.then(() => {
      if (!context.isDisposed) visit(context);
    });
  });
}

export function codeCells(cells: Iterable<ICellModel>): ICodeCellModel[] {
  return [...cells].filter((cell): cell is ICodeCellModel => cell.type === "code");
}

/** Returns an entry for each of a cell's outputs: the head of its record, if it is a card. */
export function cardsOf({ outputs }: ICodeCellModel): (Head | undefined)[] {
  return Array.from({ length: outputs.length }, (_, at) => headIn(outputs.get(at).data));
}

/** Makes a card be drawn from its record, since a busy or restarted kernel gives out no widget. */
export function drawable(data: IMimeBundle): IMimeBundle {
  if (!headIn(data)) return data;
  return Object.fromEntries(Object.entries(data).filter(([type]) => type !== WIDGET));
}

/** JupyterLab's `outputs.remove` leaves the output in the shared model, which is what is saved. */
export function removeOutput({ sharedModel }: ICodeCellModel, at: number): void {
  sharedModel.updateOutputs(at, at + 1, []);
}

/** Calls `hear` whenever an output is added to a cell, or changes. */
export function onOutput(
  { cells }: INotebookModel,
  hear: (cell: ICodeCellModel, output: IOutputModel) => void,
): void {
  eachCell(cells, (added) => {
    for (const cell of codeCells([added])) {
      cell.outputs.changed.connect((_, { type, newValues }) => {
        if (type !== "remove") for (const output of newValues) hear(cell, output);
      });
    }
  });
}

/** A card's output is added when its run starts, and replaced when a run ends. */
export function onCard(model: INotebookModel, hear: (cell: ICodeCellModel) => void): void {
  onOutput(model, (cell, { data }) => {
    if (headIn(data)) hear(cell);
  });
}

/** Visits each cell that a notebook has now, and each one that is added later. */
export function eachCell(cells: INotebookModel["cells"], visit: (cell: ICellModel) => void): void {
  for (const cell of cells) visit(cell);
  cells.changed.connect((_, { newValues }) => newValues.forEach((cell) => visit(cell)));
}

/** Visits a notebook's connection to its kernel, and each one that it gets later. */
export function onKernel(
  { sessionContext }: Context,
  visit: (kernel: Kernel.IKernelConnection) => unknown,
): void {
  if (sessionContext.session?.kernel) visit(sessionContext.session.kernel);
  sessionContext.kernelChanged.connect((_, { newValue }) => newValue && visit(newValue));
}

/** A new cell has no outputs to distrust, and one untrusted cell makes its notebook untrusted. */
export function newCell(source: string, cell_type = "code") {
  return { cell_type, source, metadata: cell_type === "code" ? { trusted: true } : {} };
}
