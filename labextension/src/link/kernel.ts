/** Links to a task over the widget's own channel, when the page cannot reach a private server. */

import type { Command, View } from "../protocol/types";
import { Unanswered, type Link, type Listener, type Receipt } from "./link";

/** The card uses only this part of anywidget's model. */
export interface WidgetModel {
  get(name: "task_id"): string;
  get(name: "first_turn"): number;
  get(name: "view"): Partial<View>;
  on(event: "change:view", callback: () => void): void;
  on(event: "msg:custom", callback: (receipt: Receipt) => void): void;
  send(command: Command): void;
}

export class KernelLink implements Link {
  readonly throughKernel = true;
  private readonly unanswered = new Unanswered();
  private listener?: Listener;

  constructor(private readonly model: WidgetModel) {
    model.on("change:view", () => this.show());
    model.on("msg:custom", (receipt) => this.unanswered.answer(receipt));
  }

  open(listener: Listener): void {
    this.listener = listener;
    listener.connection("live");
    this.show();
  }

  close(): void {
    this.listener = undefined;
  }

  send(command: Command): Promise<void> {
    this.model.send(command);
    return this.unanswered.add();
  }

  private show(): void {
    const view = this.model.get("view");
    if (view.runs) this.listener?.view(view as View, true);
  }
}
