/** Keeps cards whole in a notebook that several pages edit at once. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { eachPanel, onCard, removeOutput } from "../lab/notebooks";
import { headIn, MIME_TYPE } from "../protocol/record";
import { sameCard } from "../protocol/view";

const BEFORE_WIDGETS = -20;

/** Pages that update an output at the same moment each add a copy. Every page keeps the first. */
function dropCopies(cell: ICodeCellModel): void {
  if (cell.isDisposed) return;
  const cards = cell.sharedModel.getOutputs().map(({ data }) => headIn(data));
  for (const [at, card] of [...cards.entries()].reverse()) {
    const copy = card && cards.slice(0, at).some((earlier) => sameCard(card, earlier));
    if (copy) removeOutput(cell, at);
  }
}

function adopt({ content, context: { model } }: NotebookPanel): void {
  if (!model.collaborative) return;
  // A page that joins cannot fetch a widget from a kernel that the agent's cell keeps busy.
  content.rendermime.setRank(MIME_TYPE, BEFORE_WIDGETS);
  // This waits, because the shared model is in the middle of a change.
  onCard(model, (cell) => setTimeout(() => dropCopies(cell)));
}

export const collaboration: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:together",
  description: "Shows an agent's card on every page of a collaborative notebook.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    eachPanel(notebooks, adopt);
  },
};
