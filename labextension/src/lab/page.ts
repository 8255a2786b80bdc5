/** Tells the server which notebooks this page has open, and answers for them. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker } from "@jupyterlab/notebook";
import { closing, stayConnected } from "../link/server";
import { editCells, readCells, type Edit } from "./cells";
import { eachNotebook, type Context } from "./notebooks";

interface Request {
  id: number;
  path: string;
  edit?: Edit;
}

class Page {
  private readonly contexts = new Set<Context>();
  private socket?: WebSocket;

  adopt(context: Context): void {
    this.contexts.add(context);
    context.pathChanged.connect(() => this.announce());
    context.fileChanged.connect(() => this.announce());
    context.model.stateChanged.connect(() => this.announce());
    context.disposed.connect(() => {
      this.contexts.delete(context);
      this.announce();
    });
    if (this.socket) this.announce();
    else void stayConnected("page", (socket) => this.serve(socket));
  }

  private async serve(socket: WebSocket): Promise<boolean> {
    this.socket = socket;
    let opened = false;
    socket.onopen = () => {
      opened = true;
      this.announce();
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const request = JSON.parse(data) as Request;
      this.send({ type: "answer", id: request.id, ...this.answer(request) });
    };
    await closing(socket);
    return opened;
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
    eachNotebook(notebooks, (context) => page.adopt(context));
  },
};
