/**
 * Shows the outputs of cells that were running or queued when the page was reloaded.
 *
 * The kernel goes on with them, and sends their outputs to every page. But it names only the
 * request, and JupyterLab has forgotten which cell made that, so the browser's tab keeps a note.
 * For a tab that has no note, the kernel names the cell of each card.
 */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import type { IMimeBundle } from "@jupyterlab/nbformat";
import { INotebookTracker } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";
import type { Kernel, KernelMessage } from "@jupyterlab/services";
import {
  cardsOf,
  codeCells,
  drawable,
  eachNotebook,
  onKernel,
  type Context,
} from "../lab/notebooks";
import { IPage, type Page } from "../lab/page";
import { headIn } from "../protocol/record";
import { sameCard } from "../protocol/view";

/** `xagent_jupyter/kernel/handle/display.py` sends messages under this id. */
const CELL_COMM = "xagent-cell";

interface Display {
  data: IMimeBundle;
  metadata: IMimeBundle;
  transient?: { display_id?: string };
}

interface Named {
  comm_id: string;
  data: { cell_id: string; new_card: boolean };
}

/** Remembers each cell's last request to a kernel, in storage that outlives a reload. */
class Requests {
  private readonly key: string;
  private readonly byCell: Map<string, string>;

  constructor(kernel: Kernel.IKernelConnection) {
    this.key = `xagent-requests:${kernel.id}`;
    const kept = sessionStorage.getItem(this.key) ?? "[]";
    this.byCell = new Map(JSON.parse(kept) as [string, string][]);
  }

  note(cell: string, request: string): void {
    sessionStorage.setItem(this.key, JSON.stringify([...this.byCell.set(cell, request)]));
  }

  cellOf(request: string): string | undefined {
    return [...this.byCell].find(([, last]) => last === request)?.[0];
  }
}

class Follower {
  private readonly requests: Requests;
  private readonly displays = new Map<string, IOutputModel>();
  /** Messages are taken in their order, though one may have to wait for the server. */
  private taken = Promise.resolve();

  constructor(
    private readonly context: Context,
    private readonly page: Page,
    kernel: Kernel.IKernelConnection,
  ) {
    this.requests = new Requests(kernel);
    kernel.anyMessage.connect((_, { direction, msg: { header, metadata } }) => {
      const runs = direction === "send" && header.msg_type === "execute_request";
      if (runs && typeof metadata.cellId === "string")
        this.requests.note(metadata.cellId, header.msg_id);
    });
    kernel.iopubMessage.connect((_, message) => {
      if (message.header.msg_type === "update_display_data")
        this.update(message.content as Display);
      else if (message.parent_header.session !== kernel.clientId)
        this.taken = this.taken.then(() => this.take(message)).catch(console.warn);
    });
  }

  private async take({ header, parent_header, content }: KernelMessage.IIOPubMessage) {
    const request = parent_header.msg_id;
    const cell = this.cell(this.requests.cellOf(request));
    if (cell) this.show(cell, header.msg_type, content);
    else if (header.msg_type === "comm_msg") await this.claim(request, content as Named);
  }

  /** While another page has the notebook open, the request may well be that page's own. */
  private async claim(request: string, { comm_id, data }: Named): Promise<void> {
    if (comm_id !== CELL_COMM || this.context.model.collaborative) return;
    if ((await this.page.presence(this.context.localPath)).elsewhere) return;
    const cell = this.cell(data.cell_id);
    if (!cell || cell.executionState === "running") return; // This page has run it again.
    this.requests.note(cell.id, request);
    if (data.new_card) begin(cell, null);
  }

  private show(cell: ICodeCellModel, type: string, content: object): void {
    if (type === "execute_input") {
      begin(cell, (content as { execution_count: number }).execution_count);
    } else if (type === "status") {
      // In a collaborative notebook, the mark of a running cell outlives the page that set it.
      if ((content as { execution_state: string }).execution_state === "idle")
        cell.executionState = "idle";
    } else if (type === "clear_output") {
      cell.outputs.clear((content as { wait: boolean }).wait);
    } else if (type === "stream" || type === "error" || type === "execute_result") {
      cell.outputs.add({ ...content, output_type: type });
    } else if (type === "display_data") {
      const { data, metadata, transient } = content as Display;
      const card = headIn(data);
      // The card may have been put back from the server a moment ago.
      if (card && cardsOf(cell).some((shown) => sameCard(card, shown))) return;
      const length = cell.outputs.add({ output_type: type, data: drawable(data), metadata });
      if (transient?.display_id)
        this.displays.set(transient.display_id, cell.outputs.get(length - 1));
    }
  }

  private update({ data, metadata, transient }: Display): void {
    void this.taken.then(() =>
      this.displays.get(transient?.display_id ?? "")?.setData({ data: drawable(data), metadata }),
    );
  }

  private cell(id?: string): ICodeCellModel | undefined {
    if (!id || this.context.isDisposed) return undefined;
    return codeCells(this.context.model.cells).find((cell) => cell.id === id);
  }
}

/** Clears what the cell shows, which is from an earlier execution. */
function begin(cell: ICodeCellModel, count: number | null): void {
  cell.outputs.clear();
  cell.executionCount = count;
  cell.trusted = true;
}

export const queued: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:queued",
  description: "Shows the outputs of cells that were queued before the page was reloaded.",
  autoStart: true,
  requires: [INotebookTracker, IPage],
  activate(_, notebooks: INotebookTracker, page: Page) {
    eachNotebook(notebooks, (context) => {
      onKernel(context, (kernel) => new Follower(context, page, kernel));
    });
  },
};
