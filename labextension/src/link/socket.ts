/** Links to a task straight through the server, which works however busy the kernel is. */

import type { Command, Served, Settings, View } from "../protocol/types";
import { Unanswered, type Link, type Listener, type Receipt } from "./link";
import { closing, get, loggedOut, Refused, request, stayConnected } from "./server";

const UPLOAD_BYTES = 200 * 2 ** 20;

export class SocketLink implements Link {
  readonly throughKernel = false;
  private readonly unanswered = new Unanswered();
  private socket?: WebSocket;
  private ready: Promise<unknown> = Promise.resolve();
  private life = new AbortController();

  constructor(
    private readonly taskId: string,
    private readonly firstTurn: number,
  ) {}

  open(listener: Listener): void {
    const life = (this.life = new AbortController());
    const path = `task/${this.taskId}/view?first_turn=${this.firstTurn}`;
    if (loggedOut()) listener.connection("lost");
    void stayConnected(path, (socket) => this.follow(socket, listener, life), life.signal);
  }

  close(): void {
    this.life.abort();
    this.socket?.close();
  }

  async send(command: Command): Promise<void> {
    await this.ready; // Stop can be pressed before the socket has opened.
    if (this.socket?.readyState !== WebSocket.OPEN) {
      throw new Error("That was not sent: there is no connection to the server.");
    }
    this.socket.send(JSON.stringify(command));
    return this.unanswered.add();
  }

  async upload(file: File): Promise<void> {
    if (file.size > UPLOAD_BYTES)
      throw new Error(`${file.name} is over the limit of ${UPLOAD_BYTES >> 20} MiB.`);
    const path = `workspace/${this.taskId}/files/uploads/${encodeURIComponent(file.name)}`;
    await request(path, { method: "PUT", body: file });
  }

  async files(): Promise<Served[]> {
    return (await get<{ files: Served[] }>(`workspace/${this.taskId}/output`)).files;
  }

  settings(): Promise<Settings> {
    return get("settings");
  }

  private async follow(socket: WebSocket, listener: Listener, life: AbortController) {
    this.socket = socket;
    let heard = false;
    this.ready = new Promise((resolve) => (socket.onopen = socket.onerror = resolve));
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const message = JSON.parse(data) as Receipt | { type: "view"; view: View; now: number };
      if (message.type === "view") {
        listener.view(message.view, !heard, message.now);
        listener.connection("live");
        heard = true;
      } else this.unanswered.answer(message);
    };
    await closing(socket);
    this.unanswered.abandon("The connection was lost before the server answered.");
    const unknown = !life.signal.aborted && !loggedOut() && (await this.unknown());
    if (!life.signal.aborted) listener.connection(unknown ? "unknown" : "lost");
    if (unknown) life.abort();
    return heard;
  }

  /** A browser does not tell why a socket was refused, so this asks over HTTP. */
  private unknown(): Promise<boolean> {
    return request(`task/${this.taskId}/status`).then(
      () => false,
      (error: unknown) => error instanceof Refused && error.status === 404,
    );
  }
}
