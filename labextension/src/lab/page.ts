/** Tells the server which notebooks this page has open, and answers for them. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { connect } from "../link/server";
import { FIRST_RETRY_MS, LAST_RETRY_MS } from "../link/socket";
import { editCells, readCells, type Edit } from "./cells";

type Context = NotebookPanel["context"];

interface Request {
  id: number;
  path: string;
  edit?: Edit;
}

class Page {
  private readonly contexts = new Set<Context>();
  private socket?: WebSocket;

  async adopt(context: Context): Promise<void> {
    await context.ready;
    if (context.isDisposed || this.contexts.has(context)) return;
    this.contexts.add(context);
    context.pathChanged.connect(() => this.announce());
    context.fileChanged.connect(() => this.announce());
    context.model.stateChanged.connect(() => this.announce());
    context.disposed.connect(() => {
      this.contexts.delete(context);
      this.announce();
    });
    if (this.socket) this.announce();
    else this.listen();
  }

  private listen(delay = FIRST_RETRY_MS): void {
    const socket = (this.socket = connect("page"));
    socket.onopen = () => {
      delay = FIRST_RETRY_MS;
      this.announce();
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const request = JSON.parse(data) as Request;
      this.send({ type: "answer", id: request.id, ...this.answer(request) });
    };
    socket.onclose = () => setTimeout(() => this.listen(Math.min(delay * 2, LAST_RETRY_MS)), delay);
  }

  private announce(): void {
    const held = [...this.contexts].map(({ localPath, contentsModel, model }) => [
      localPath,
      { saved: Date.parse(contentsModel?.last_modified ?? "") || 0, dirty: model.dirty },
    ]);
    this.send({ type: "open", notebooks: Object.fromEntries(held) as object });
  }

  private answer({ path, edit }: Request): object {
    const context = [...this.contexts].find(({ localPath }) => localPath === path);
    if (!context) return { error: "The notebook has just been closed or renamed. Try again." };
    if (edit && !context.contentsModel?.writable) return { error: "The notebook is read-only." };
    try {
      if (!edit) return { cells: readCells(context.model.sharedModel) };
      editCells(context.model.sharedModel, edit);
      return {};
    } catch (error) {
      return { error: (error as Error).message };
    }
  }

  private send(message: object): void {
    // Shortening a text can leave half of a character, which is not valid in UTF-8.
    const whole = (_: string, value: unknown) =>
      typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value;
    if (this.socket?.readyState === WebSocket.OPEN)
      this.socket.send(JSON.stringify(message, whole));
  }
}

export const page: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:page",
  description: "Lets the agent read and edit a notebook as it is on the page, saved or not.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_, notebooks: INotebookTracker) {
    const page = new Page();
    notebooks.forEach(({ context }) => void page.adopt(context));
    notebooks.widgetAdded.connect((_, { context }) => void page.adopt(context));
  },
};
