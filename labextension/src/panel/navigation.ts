/** Finds a task's card, tells whether the user can see it, and takes them there. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { CodeCell, type Cell } from "@jupyterlab/cells";
import { NotebookPanel, type INotebookTracker } from "@jupyterlab/notebook";
import type { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { cardsOf } from "../lab/notebooks";
import type { Page } from "../lab/page";
import { NOTEBOOK_BODY_CLASS } from "../patches";
import type { TaskRow } from "../protocol/types";
import { endIsVisible } from "./visibility";

const SETTLE_MS = 10_000;

/** This goes by outputs and not by id, since a cell that was cleared or rerun has lost the card. */
export function hasCard(cell: Cell | null, { task_id }: TaskRow): cell is CodeCell {
  return cell instanceof CodeCell && cardsOf(cell.model).some((head) => head?.task_id === task_id);
}

/** Finds the last cell with the task's card, since a later cell can continue a task. */
function cellOf({ content }: NotebookPanel, row: TaskRow): CodeCell | undefined {
  return content.widgets.findLast((cell) => hasCard(cell, row));
}

/** Returns the parts of a card that ask the user something, or else the whole card. */
function pointsIn(card: Element): Element[] {
  const asked = [...card.querySelectorAll(".xa-asks")];
  return asked.length ? asked : [card];
}

/** Keeps calling `scroll` while the page settles, until the user scrolls, clicks or types. */
function follow(scroll: () => void, growing: (Element | null)[], { disposed }: Widget): void {
  scroll();
  const sizes = new ResizeObserver(scroll);
  for (const element of growing) if (element) sizes.observe(element);
  const stop = () => sizes.disconnect();
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    document.addEventListener(type, stop, { capture: true, once: true, passive: true });
  }
  disposed.connect(stop);
  setTimeout(stop, SETTLE_MS);
}

function scrollToPoint(card: Element): void {
  const points = pointsIn(card);
  if (!points.some(endIsVisible)) points[0]?.scrollIntoView({ block: "end" });
}

function scrollToCell(panel: NotebookPanel, cell: CodeCell): void {
  const { content } = panel;
  function scroll() {
    // In a long plan, what is asked can be far above the card's end.
    content.scrollToItem(content.widgets.indexOf(cell), "end").then(
      () => requestAnimationFrame(() => scrollToPoint(cell.outputArea.node)),
      () => undefined, // A scroll that another overtakes is rejected.
    );
  }
  // A card that was off the page grows once it is drawn, and again once the server has spoken.
  // So do the cells above it, as the notebook measures them.
  follow(scroll, [cell.node, content.node.querySelector(`.${NOTEBOOK_BODY_CLASS}`)], panel);
}

export class Navigation {
  /** This is the id of the task whose card is open in the sidebar. */
  readonly opened = signal<string>();
  /** The card is in the sidebar because its notebook is open in another page. */
  readonly elsewhere = signal(false);

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly notebooks: INotebookTracker,
    private readonly page: Page,
    private readonly sidebar: Widget,
  ) {}

  isVisible(row: TaskRow): boolean {
    if (document.hidden) return false;
    const cards = this.views(row).map(
      (panel) => panel.isVisible && cellOf(panel, row)?.outputArea.node,
    );
    const inSidebar = this.sidebar.isVisible && this.opened.peek() === row.task_id;
    return [...cards, inSidebar && this.sidebarCards].some(
      (card) => card && pointsIn(card).some(endIsVisible),
    );
  }

  showList(): void {
    this.opened.value = undefined;
    this.app.shell.activateById(this.sidebar.id);
    requestAnimationFrame(() => this.sidebar.node.querySelector("input")?.focus());
  }

  async goTo(row: TaskRow): Promise<void> {
    const here = this.views(row)[0];
    // A second copy would lack that page's unsaved work, and the two could not both be saved.
    const elsewhere = !here && !!row.notebook && (await this.page.presence(row.notebook)).elsewhere;
    const panel = elsewhere ? undefined : (here ?? (await this.open(row)));
    const cell = panel && cellOf(panel, row);
    if (!panel || !cell) {
      this.elsewhere.value = elsewhere;
      this.openInSidebar(row);
      return;
    }
    this.app.shell.activateById(panel.id);
    const { content } = panel;
    content.deselectAll();
    content.activeCellIndex = content.widgets.indexOf(cell); // This also unfolds its headings.
    cell.outputHidden = false;
    scrollToCell(panel, cell);
  }

  private get sidebarCards(): Element | null {
    return this.sidebar.node.querySelector(".xa-opened > div");
  }

  private openInSidebar({ task_id }: TaskRow): void {
    this.opened.value = task_id;
    this.app.shell.activateById(this.sidebar.id);
    requestAnimationFrame(() => {
      const cards = this.sidebarCards;
      if (cards) follow(() => scrollToPoint(cards), [cards], this.sidebar);
    });
  }

  private views({ notebook }: TaskRow): NotebookPanel[] {
    return this.notebooks.filter(({ context }) => context.localPath === notebook);
  }

  private async open({ notebook: path, cell_id }: TaskRow): Promise<NotebookPanel | undefined> {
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
