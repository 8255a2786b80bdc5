/** Where a task's card is, whether the user can see it, and the way there. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { CodeCell, type Cell } from "@jupyterlab/cells";
import { NotebookPanel, type INotebookTracker } from "@jupyterlab/notebook";
import type { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { cardsOf } from "../lab/notebooks";
import type { Row } from "./tasks";

const SETTLE_MS = 10_000;

/** By its outputs, not its id: a cell that was cleared or run again has lost the card. */
export function hasCard(cell: Cell | null, { task_id }: Row): cell is CodeCell {
  return cell instanceof CodeCell && cardsOf(cell.model).some((head) => head?.task_id === task_id);
}

/** The last, since a later cell can continue a task. */
function cellOf({ content }: NotebookPanel, row: Row): CodeCell | undefined {
  return content.widgets.findLast((cell) => hasCard(cell, row));
}

function showsIn(frame: Element, element: Element): boolean {
  const [outer, inner] = [frame.getBoundingClientRect(), element.getBoundingClientRect()];
  return inner.height > 0 && inner.bottom > outer.top && inner.top < outer.bottom;
}

/** What a run asks or answers is at its card's end. Stay there until the user moves. */
function scrollToEnd({ content, disposed }: NotebookPanel, cell: CodeCell): void {
  const index = content.widgets.indexOf(cell);
  // A scroll that another overtakes is rejected.
  const scroll = () => void content.scrollToItem(index, "end").catch(() => undefined);
  scroll();
  // A card that was off the page grows once it is drawn, and again once the server has spoken.
  const sizes = new ResizeObserver(scroll);
  sizes.observe(cell.node);
  // So do the cells above it, as the notebook measures them.
  const cells = content.node.querySelector(".jp-WindowedPanel-inner");
  if (cells) sizes.observe(cells);
  const stop = () => sizes.disconnect();
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    document.addEventListener(type, stop, { capture: true, once: true, passive: true });
  }
  disposed.connect(stop);
  setTimeout(stop, SETTLE_MS);
}

export class Places {
  /** The task whose card is open in the sidebar. */
  readonly opened = signal<string>();

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly notebooks: INotebookTracker,
    private readonly sidebar: Widget,
  ) {}

  inSight(row: Row): boolean {
    if (document.hidden) return false;
    if (this.sidebar.isVisible && this.opened.peek() === row.task_id) return true;
    return this.views(row).some((panel) => {
      const cell = panel.isVisible && cellOf(panel, row);
      return cell && showsIn(panel.content.node, cell.outputArea.node);
    });
  }

  showList(): void {
    this.opened.value = undefined;
    this.app.shell.activateById(this.sidebar.id);
    requestAnimationFrame(() => this.sidebar.node.querySelector("input")?.focus());
  }

  async goTo(row: Row): Promise<void> {
    const panel = this.views(row)[0] ?? (await this.open(row));
    const cell = panel && cellOf(panel, row);
    if (!panel || !cell) {
      this.opened.value = row.task_id;
      this.app.shell.activateById(this.sidebar.id);
      return;
    }
    this.app.shell.activateById(panel.id);
    const { content } = panel;
    content.deselectAll();
    content.activeCellIndex = content.widgets.indexOf(cell); // This unfolds the headings above it, too.
    cell.outputHidden = false;
    scrollToEnd(panel, cell);
  }

  private views({ notebook }: Row): NotebookPanel[] {
    return this.notebooks.filter(({ context }) => context.localPath === notebook);
  }

  private async open({ notebook: path, cell_id }: Row): Promise<NotebookPanel | undefined> {
    if (!path || !cell_id) return;
    const { commands, serviceManager } = this.app;
    // To open a file that is gone would bring up an error dialog.
    if (!(await serviceManager.contents.get(path, { content: false }).catch(() => false))) return;
    const panel: unknown = await commands.execute("docmanager:open", { path });
    // Notebook 7 opens it in another browser tab, and disposes of this one.
    if (!(panel instanceof NotebookPanel) || panel.isDisposed) return;
    await Promise.all([panel.context.ready, panel.revealed]);
    return panel;
  }
}
