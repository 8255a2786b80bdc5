/** Lets a card act on the notebook cell that it is under. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { CodeCell } from "@jupyterlab/cells";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { addKept } from "../lab/kept";
import { WHICH_CELL, type Cell, type WhichCell } from "../link/frontend";

function handle({ context, sessionContext }: NotebookPanel, widget: CodeCell): Cell {
  return {
    id: widget.model.id,
    get notebook() {
      return context.localPath;
    },
    get kernel() {
      return sessionContext.session?.kernel?.id;
    },
    async runAgain(how) {
      if (!sessionContext.session?.kernel) throw new Error("Select a kernel first.");
      const asked = { xagent_fresh: how === "anew", xagent_rerun: how === "anew" ? null : how };
      await CodeCell.execute(widget, sessionContext, asked);
    },
    addBelow(sources) {
      if (!context.contentsModel?.writable) throw new Error("The notebook is read-only.");
      return addKept(context.model.sharedModel, widget.model.id, sources);
    },
  };
}

export const cellActions: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:cell",
  description: "Lets an agent's card run its cell again, and add cells below it.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    document.addEventListener(WHICH_CELL, (event) => {
      const holds = ({ node }: { node: Node }) => node.contains(event.target as Node);
      const panel = notebooks.find(holds);
      const widget = panel?.content.widgets.find(holds);
      if (panel && widget instanceof CodeCell) {
        (event as WhichCell).detail.cell = handle(panel, widget);
      }
    });
  },
};
