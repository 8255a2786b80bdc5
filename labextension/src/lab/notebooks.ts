/** What several plugins do with JupyterLab's notebooks. */

import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { INotebookModel, INotebookTracker, NotebookPanel } from "@jupyterlab/notebook";
import { headIn } from "../model/record";
import type { Head } from "../model/view";

export type Context = NotebookPanel["context"];

/** Those that are open, and those that will be. */
export function eachPanel(
  notebooks: INotebookTracker,
  visit: (panel: NotebookPanel) => void,
): void {
  notebooks.forEach(visit);
  notebooks.widgetAdded.connect((_, panel) => visit(panel));
}

/** Once it has been read, and only once, however many views of it there are. */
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

/** For each of a cell's outputs, the head of its record, if it is a card. */
export function cardsOf({ outputs }: ICodeCellModel): (Head | undefined)[] {
  return Array.from({ length: outputs.length }, (_, at) => headIn(outputs.get(at).data));
}

/** A card's output is added when its run starts, and replaced when a run ends. */
export function onCard({ cells }: INotebookModel, hear: (cell: ICodeCellModel) => void): void {
  function watch(added: Iterable<ICellModel>) {
    for (const cell of codeCells(added)) {
      cell.outputs.changed.connect((_, { type, newValues }) => {
        if (type !== "remove" && newValues.some(({ data }) => headIn(data))) hear(cell);
      });
    }
  }
  watch(cells);
  cells.changed.connect((_, { newValues }) => watch(newValues));
}

/** Trust is about outputs, and a new cell has none. Without it the whole notebook would lose it. */
export function newCell(source: string, cell_type = "code") {
  return { cell_type, source, metadata: cell_type === "code" ? { trusted: true } : {} };
}
