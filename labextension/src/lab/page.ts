/** Tells the server which notebooks this page has open, and answers for them. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { INotebookTracker } from "@jupyterlab/notebook";
import { Token } from "@lumino/coreutils";
import { closing, stayConnected } from "../link/server";
import type { Edit, Presence } from "../protocol/types";
import { editCells, readCells } from "./cells";
import { eachCell, eachNotebook, type Context } from "./notebooks";

interface Request {
  id: number;
  path: string;
  edit?: Edit;
  /** The cells with these ids or numbers are sent with their plots and tables. */
  whole?: string[];
  /** This names the kind of kernel to start. Null means the notebook's own kind. */
  kernel?: string | null;
}

const ALONE: Presence = { type: "standing", elsewhere: false, leads: true };

export class Page {
  private readonly contexts = new Set<Context>();
  /** JupyterLab also calls a notebook dirty when only its metadata or an output has changed. */
  private readonly workedIn = new WeakSet<Context>();
  private readonly asking: ((presence: Presence) => void)[] = [];
  private socket?: WebSocket;
  /** This resolves when the socket has opened, or has failed to. */
  private connecting?: Promise<unknown>;

  adopt(context: Context): void {
    const { model } = context;
    this.contexts.add(context);
    context.pathChanged.connect(() => this.announce());
    context.fileChanged.connect(() => this.announce());
    model.stateChanged.connect(() => {
      if (!model.dirty) this.workedIn.delete(context);
      this.announce();
    });
    const onWork = () => {
      if (this.workedIn.has(context)) return;
      this.workedIn.add(context);
      this.announce();
    };
    model.cells.changed.connect(onWork);
    eachCell(model.cells, ({ sharedModel }) =>
      sharedModel.changed.connect((_, { sourceChange, executionStateChange }) => {
        if (sourceChange || executionStateChange?.newValue === "running") onWork();
      }),
    );
    context.disposed.connect(() => {
      this.contexts.delete(context);
      this.announce();
    });
    this.connect();
    this.announce();
  }

  /** A page that cannot reach the server assumes that it is the only one. */
  async presence(path: string): Promise<Presence> {
    this.connect();
    await this.connecting;
    if (this.socket?.readyState !== WebSocket.OPEN) return ALONE;
    this.send({ type: "standing", path });
    return new Promise((resolve) => this.asking.push(resolve));
  }

  private connect(): void {
    if (!this.socket) void stayConnected("page", (socket) => this.serve(socket));
  }

  private async serve(socket: WebSocket): Promise<boolean> {
    this.socket = socket;
    let opened = false;
    socket.onopen = () => {
      opened = true;
      this.announce();
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const said = JSON.parse(data) as Request | Presence;
      if ("type" in said) this.asking.shift()?.(said);
      else
        void this.answer(said).then((answer) =>
          this.send({ type: "answer", id: said.id, ...answer }),
        );
    };
    this.connecting = new Promise((resolve) => {
      for (const type of ["open", "close"]) socket.addEventListener(type, resolve);
    });
    await closing(socket);
    for (const resolve of this.asking.splice(0)) resolve(ALONE);
    return opened;
  }

  private announce(): void {
    const held = [...this.contexts].map((context) => [
      context.localPath,
      {
        saved: Date.parse(context.contentsModel?.last_modified ?? "") || 0,
        dirty: context.model.dirty && this.workedIn.has(context),
      },
    ]);
    this.send({ type: "open", notebooks: Object.fromEntries(held) as object });
  }

  private async answer({ path, edit, kernel, whole }: Request): Promise<object> {
    const context = [...this.contexts].find(({ localPath }) => localPath === path);
    if (!context) return { error: "The notebook has just been closed or renamed. Try again." };
    if (edit && !context.contentsModel?.writable) return { error: "The notebook is read-only." };
    try {
      if (kernel !== undefined) await startKernel(context, kernel);
      else if (edit) editCells(context.model.sharedModel, edit);
      else return { cells: readCells(context.model.sharedModel, whole) };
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

/** Gives a notebook a kernel again when one of its tasks needs one. */
async function startKernel({ sessionContext }: Context, name: string | null): Promise<void> {
  // After a restart of the server, the page can still hold a session that no longer exists.
  await sessionContext.sessionManager.refreshRunning();
  if (sessionContext.session?.kernel) return;
  await sessionContext.changeKernel({ name: name ?? sessionContext.kernelPreference.name });
}

export const IPage = new Token<Page>("xagent-jupyter:IPage");

export const page: JupyterFrontEndPlugin<Page> = {
  id: "xagent-jupyter:page",
  description: "Lets the agent read and edit a notebook as it is on the page, saved or not.",
  autoStart: true,
  requires: [INotebookTracker],
  provides: IPage,
  activate(_, notebooks: INotebookTracker) {
    const page = new Page();
    eachNotebook(notebooks, (context) => page.adopt(context));
    return page;
  },
};
