/** Keeps cards whole in a notebook that several pages edit at once. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICellModel, ICodeCellModel } from "@jupyterlab/cells";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { MIME_TYPE, readRecord } from "../model/record";

const BEFORE_WIDGETS = -20;

/** Pages that update an output at the same moment each leave a copy. All keep the first. */
function dropCopies({ isDisposed, sharedModel }: ICodeCellModel): void {
  if (isDisposed) return;
  const cards = sharedModel.getOutputs().map(({ data }) => {
    const view = readRecord((data as IMimeBundle | undefined)?.[MIME_TYPE]);
    return typeof view === "string" ? "" : `${view.head.task_id}/${view.head.first_turn}`;
  });
  for (const [at, card] of [...cards.entries()].reverse()) {
    if (card && cards.indexOf(card) < at) sharedModel.updateOutputs(at, at + 1, []);
  }
}

function watch(cells: Iterable<ICellModel>): void {
  for (const cell of cells) {
    if (cell.type !== "code") continue;
    const code = cell as ICodeCellModel;
    code.outputs.changed.connect((_, { newValues }) => {
      // Later, since the shared model is in the middle of a change.
      if (newValues.some(({ data }) => MIME_TYPE in data)) setTimeout(() => dropCopies(code));
    });
  }
}

function adopt({ content, context: { model } }: NotebookPanel): void {
  if (!model.collaborative) return;
  // A page that joins cannot fetch a widget from a kernel that the agent's cell keeps busy.
  content.rendermime.setRank(MIME_TYPE, BEFORE_WIDGETS);
  watch(model.cells);
  model.cells.changed.connect((_, { newValues }) => watch(newValues));
}

export const together: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:together",
  description: "Shows an agent's card on every page of a collaborative notebook.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    notebooks.forEach(adopt);
    notebooks.widgetAdded.connect((_, panel) => adopt(panel));
  },
};
