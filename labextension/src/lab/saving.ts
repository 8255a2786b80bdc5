/** Saves a notebook when a run starts or ends, so that a reload finds its card. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { INotebookTracker } from "@jupyterlab/notebook";
import { eachNotebook, onCard, type Context } from "./notebooks";

const SETTLE_MS = 200;

function saveWithCards(context: Context, documents: IDocumentManager): void {
  // The server saves such a notebook. Two pages that did would get a "File Changed" dialog.
  if (context.model.collaborative) return;
  let timer: number | undefined;
  // One at a time: a save that overtook another would find the file changed, and ask the user.
  let saves = Promise.resolve();
  async function save() {
    if (context.isDisposed || !documents.autosave || !context.contentsModel?.writable) return;
    await context.save().catch(() => undefined); // JupyterLab has told the user.
  }
  onCard(context.model, () => {
    clearTimeout(timer);
    timer = setTimeout(() => (saves = saves.then(save)), SETTLE_MS);
  });
}

export const saving: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:saving",
  description: "Saves a notebook when an agent's run starts or ends.",
  autoStart: true,
  requires: [INotebookTracker, IDocumentManager],
  activate(_, notebooks: INotebookTracker, documents: IDocumentManager) {
    eachNotebook(notebooks, (context) => saveWithCards(context, documents));
  },
};
