/** A link connects a card to its task: views come down it, and commands go up. */

import type { Command, Served, Settings, View } from "../protocol/types";

/** `unknown` means that the server answers, but has no such task. */
export type Connection = "connecting" | "live" | "lost" | "unknown";

export interface Listener {
  /** `now` is the time on the clock that stamped the view, in seconds since the epoch. */
  view(view: View, whole: boolean, now?: number): void;
  connection(connection: Connection): void;
}

/** The server answers each command with one of these, in the order that they were sent. */
export type Receipt = { type: "ack" } | { type: "error"; message: string };

export interface Link {
  readonly throughKernel: boolean;
  open(listener: Listener): void;
  close(): void;
  /** Rejects with a message for the user. */
  send(command: Command): Promise<void>;
  upload?(file: File): Promise<void>;
  files?(): Promise<Served[]>;
  settings?(): Promise<Settings>;
}

/** Pairs each receipt with the oldest command that has not been answered. */
export class Unanswered {
  private readonly waiting: ((receipt: Receipt) => void)[] = [];

  async add(): Promise<void> {
    const receipt = await new Promise<Receipt>((resolve) => this.waiting.push(resolve));
    if (receipt.type === "error") throw new Error(receipt.message);
  }

  answer(receipt: Receipt): void {
    this.waiting.shift()?.(receipt);
  }

  abandon(message: string): void {
    while (this.waiting.length) this.answer({ type: "error", message });
  }
}
