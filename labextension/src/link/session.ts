/** Holds what the page knows of one task: what to draw, how far to trust it, and how to act. */

import { batch, computed, signal, type Signal } from "@preact/signals";
import { Signals, Store } from "../protocol/store";
import type { Command, Figure, View } from "../protocol/types";
import type { Cell } from "./frontend";
import type { Connection, Link } from "./link";
import { getRecord, post } from "./server";
import { SocketLink } from "./socket";

export class Session {
  readonly store = new Store();
  readonly connection = signal<Connection>("connecting");
  /** This is true once the store holds the server's view, and not a notebook's record. */
  readonly trusted = signal(false);
  /** This says why the last command failed. */
  readonly problem = signal("");
  readonly uploading = signal<File[]>([]);
  /** This is the server's time, in seconds since the epoch. It stops while no card is shown. */
  readonly now = signal(Date.now() / 1000);
  /** A step has a value here once the user has opened or closed it. */
  readonly opened = new Signals<number, boolean | null>(null);
  /** Open reasoning is noted here, so that it stays open when its reply moves into a step. */
  readonly reading = new Signals<number, boolean>(false);
  /** The user has asked for this figure's source, and `card` has yet to scroll to it. */
  readonly cited = signal<(Figure & { card: Element | null }) | null>(null);

  /** The store holds the server's view, and the server still has the task. */
  readonly confirmed = computed(() => this.trusted.value && this.connection.value !== "unknown");
  /** This is the head while the task is confirmed and no later cell has continued it. */
  readonly current = computed(() => {
    const head = this.store.head.value;
    return this.confirmed.value && !head?.continued ? head : null;
  });
  /** A widget's messages do not reach a kernel that a cell keeps busy. */
  readonly kernelBusy = computed(() => this.link.throughKernel && !!this.current.value?.blocking);
  /** Anything that sends a command is drawn only while this is true. */
  readonly controllable = computed(() => !!this.current.value && !this.kernelBusy.value);
  /** The page can reach the task's REST routes. */
  readonly served = computed(() => this.confirmed.value && !this.link.throughKernel);
  /** The card shows another machine's record, and a follow-up can continue from it. */
  readonly adoptable = computed(() => {
    const head = this.store.head.value;
    const foreign = this.connection.value === "unknown" && !!this.saved;
    return foreign && head?.outcome === "completed" && !head.continued;
  });

  private adopted = false;
  private clock?: number;
  /** The server's clock is this many seconds ahead of the browser's. */
  private skew = 0;
  private autoApprovable?: Signal<boolean>;

  /** `saved` gives the MIME bundle of the output that `record` came from. */
  constructor(
    public link: Link,
    record?: View,
    readonly saved?: () => object,
  ) {
    if (record) this.store.replace(record);
  }

  /** Tells whether the operator lets calls run unasked. If unsure, it lets the server refuse. */
  get mayAutoApprove(): boolean {
    if (!this.autoApprovable) {
      const may = (this.autoApprovable = signal(!this.link.settings));
      this.link.settings?.().then(
        ({ approval_modes }) => (may.value = approval_modes.includes("auto")),
        () => (may.value = true),
      );
    }
    return this.autoApprovable.value;
  }

  open(): void {
    if (this.clock !== undefined) return;
    this.clock = setInterval(() => (this.now.value = Date.now() / 1000 + this.skew), 500);
    this.link.open({
      view: (view, whole, now) => this.receive(view, whole, now),
      connection: (connection) => (this.connection.value = connection),
    });
  }

  close(): void {
    clearInterval(this.clock);
    this.clock = undefined;
    this.link.close();
  }

  /** Resolves to whether the command was accepted. If it was not, the card says why. */
  send(command: Command): Promise<boolean> {
    return this.attempt(this.link.send(command));
  }

  /** Has the server make a task of the record, and follows that task from now on. */
  async adopt({ notebook, id }: Cell): Promise<void> {
    if (this.adopted) return;
    const head = this.current.value;
    const body = { data: head ? await getRecord(head) : this.saved?.(), notebook, cell_id: id };
    const { task_id } = await post<{ task_id: string }>("adoption", body);
    this.close();
    this.adopted = true;
    this.trusted.value = false;
    this.link = new SocketLink(task_id, 1);
    this.open();
  }

  async attach(files: File[]): Promise<void> {
    if (!this.link.upload) return;
    this.uploading.value = [...this.uploading.value, ...files];
    const uploads = files.map(async (file) => {
      try {
        await this.link.upload?.(file);
      } finally {
        this.uploading.value = this.uploading.value.filter((other) => other !== file);
      }
    });
    await this.attempt(Promise.all(uploads));
  }

  /** Resolves to whether the work succeeded. If it did not, the card says why. */
  async attempt(work: Promise<unknown>): Promise<boolean> {
    this.problem.value = "";
    try {
      await work;
      return true;
    } catch (error) {
      this.problem.value = (error as Error).message;
      return false;
    }
  }

  private receive(view: View, whole: boolean, now?: number): void {
    const held = this.trusted.peek() ? this.store.head.peek() : null;
    if (held && view.head.version < held.version) return;
    batch(() => {
      if (now) this.skew = now - Date.now() / 1000;
      if (now && whole) this.now.value = now;
      if (whole) this.store.replace(view);
      else this.store.patch(view);
      this.trusted.value = true;
    });
  }
}
