/**
 * Keeps a queued cell's cards until the kernel begins to run that cell.
 *
 * JupyterLab clears a cell as soon as it is queued. If an earlier cell then fails, or the kernel is
 * interrupted or restarted, the cell never runs, and the notebook would be saved without its record.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import type { IMimeBundle, IOutput } from "@jupyterlab/nbformat";
import { INotebookTracker, NotebookActions } from "@jupyterlab/notebook";
import type { Kernel } from "@jupyterlab/services";
import { cardsOf, codeCells, drawable, eachNotebook, onKernel } from "../lab/notebooks";
import { headIn } from "../protocol/record";

/** An idle kernel begins a cell within this time, and its old card then does not flash up. */
const BEGIN_MS = 100;

interface Held {
  cell: ICodeCellModel;
  cards: IOutput[];
  trusted: boolean;
  request?: string;
  begun?: boolean;
  succeeded?: boolean;
}

/** This has the cards that running their cells has cleared, by the id of the cell. */
type Queue = Map<string, Held>;

function note(queue: Queue, cell: ICodeCellModel): void {
  const cards = cell.outputs
    .toJSON()
    .filter(({ data }) => headIn(data))
    .map((output) => ({ ...output, data: drawable(output.data as IMimeBundle) }));
  if (cards.length) queue.set(cell.id, { cell, cards, trusted: cell.trusted });
  else queue.delete(cell.id);
}

function putBack({ cell, cards, trusted }: Held): void {
  if (cell.isDisposed || cardsOf(cell).some(Boolean)) return;
  // Queueing a cell makes it trusted, which must not extend to an output from someone else.
  cell.trusted = trusted;
  for (const card of cards) cell.outputs.add(card);
}

/** Clears the cell for its new outputs. If it fails before it has a new card, it gets the old. */
function begin(queue: Queue, held: Held): void {
  const { cell } = held;
  held.begun = true;
  cell.outputs.clear();
  cell.trusted = true;
  cell.stateChanged.connect(function ended() {
    if (cell.executionState === "running") return;
    cell.stateChanged.disconnect(ended);
    if (queue.get(cell.id) !== held) return;
    queue.delete(cell.id);
    if (!held.succeeded && cell.sharedModel.source.includes("%xagent")) putBack(held);
  });
}

function follow(queue: Queue, kernel: Kernel.IKernelConnection): void {
  kernel.anyMessage.connect(
    (_, { direction, msg: { header, parent_header, metadata, content } }) => {
      if (direction === "send") {
        const runs = header.msg_type === "execute_request" && typeof metadata.cellId === "string";
        const held = runs && queue.get(metadata.cellId as string);
        if (!held) return;
        held.request = header.msg_id;
        setTimeout(
          () => queue.get(held.cell.id) === held && !held.begun && putBack(held),
          BEGIN_MS,
        );
      } else if (header.msg_type === "execute_reply" && "status" in content) {
        const held = heldFor(queue, parent_header.msg_id);
        if (held) held.succeeded = content.status === "ok";
      }
    },
  );
  kernel.iopubMessage.connect((_, { header, parent_header, content }) => {
    const held = heldFor(queue, parent_header.msg_id);
    // A kernel that is shutting down can begin a cell that JupyterLab has already given up.
    if (!held || held.cell.isDisposed || held.cell.executionState !== "running") return;
    if (header.msg_type === "execute_input") begin(queue, held);
    else if ("data" in content && headIn(content.data)) queue.delete(held.cell.id);
  });
}

function heldFor(queue: Queue, request?: string): Held | undefined {
  return request ? [...queue.values()].find((held) => held.request === request) : undefined;
}

export const held: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:held",
  description: "Keeps the card of a queued cell until that cell runs.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    const queues = new WeakMap<object, Queue>();
    eachNotebook(notebooks, (context) => {
      const queue: Queue = new Map();
      queues.set(context.model, queue);
      onKernel(context, (kernel) => follow(queue, kernel));
    });
    NotebookActions.executionScheduled.connect((_, { notebook: { model }, cell }) => {
      const queue = model && queues.get(model);
      if (queue) for (const code of codeCells([cell.model])) note(queue, code);
    });
  },
};
