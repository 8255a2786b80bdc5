/** Saves a notebook when a run starts or ends, so that a reload finds its card. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IDocumentManager } from "@jupyterlab/docmanager";
import { INotebookTracker } from "@jupyterlab/notebook";
import type { Contents } from "@jupyterlab/services";
import { cardsOf, codeCells, eachNotebook, onCard, onOutput, type Context } from "../lab/notebooks";
import { IPage, type Page } from "../lab/page";
import { ITasks, type Tasks } from "../lab/tasks";
import { serializeSaves } from "../patches";
import type { TaskRow } from "../protocol/types";

const SETTLE_MS = 200;

/** Tells whether the file is as this page last read or wrote it, by JupyterLab's own test. */
async function isCurrent(context: Context, contents: Contents.IManager): Promise<boolean> {
  const file = await contents.get(context.path, { content: false, hash: true });
  const known = context.contentsModel;
  if (file.hash && known?.hash) return file.hash === known.hash;
  return Date.parse(file.last_modified) <= Date.parse(known?.last_modified ?? "");
}

/** Tells whether a card's output lacks the end of its run, as it does after a kernel restart. */
function lacksEnd({ model }: Context, { task_id, turn, outcome }: TaskRow): boolean {
  const cards = codeCells(model.cells).flatMap(cardsOf);
  const card = cards.findLast((head) => head?.task_id === task_id);
  return !!outcome && !!card && (card.turn < turn || !card.outcome);
}

function saveWithCards(context: Context, documents: IDocumentManager, page: Page, tasks: Tasks) {
  const { model } = context;
  // The server saves a shared notebook. Two pages that did would get a "File Changed" dialog.
  if (model.collaborative) return;
  const saves = serializeSaves(context);
  const maySave = () =>
    !context.isDisposed && documents.autosave && !!context.contentsModel?.writable;

  /** The user did not ask for this save, so it is skipped whenever it would bring up a dialog. */
  async function save() {
    await saves();
    if (!maySave() || !(await page.presence(context.localPath)).leads) return;
    if ((await isCurrent(context, documents.services.contents)) && maySave()) await context.save();
  }
  let timer: number | undefined;
  let ours: Promise<unknown> = Promise.resolve();
  function saveSoon() {
    clearTimeout(timer);
    // If a save fails, JupyterLab tells the user.
    timer = setTimeout(() => (ours = ours.then(save).catch(() => undefined)), SETTLE_MS);
  }

  // This lags by a microtask, so a listener sees the value from before the current change.
  let wasDirty = model.dirty;
  model.stateChanged.connect(() => queueMicrotask(() => (wasDirty = model.dirty)));
  onCard(model, () => {
    // If a card made the notebook dirty, JupyterLab would autosave a page that only watches.
    if (!wasDirty && maySave()) model.dirty = false;
    saveSoon();
  });
  onOutput(model, (cell, { type }) => {
    if (type === "error" && cardsOf(cell).some(Boolean)) saveSoon();
  });
  context.disposed.connect(tasks.onRun((row) => lacksEnd(context, row) && saveSoon()));
}

export const autosave: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:saving",
  description: "Saves a notebook when an agent's run starts or ends.",
  autoStart: true,
  requires: [INotebookTracker, IDocumentManager, IPage, ITasks],
  activate(_, notebooks: INotebookTracker, documents: IDocumentManager, page: Page, tasks: Tasks) {
    eachNotebook(notebooks, (context) => saveWithCards(context, documents, page, tasks));
  },
};
