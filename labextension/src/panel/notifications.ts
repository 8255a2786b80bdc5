/** Notifies the user when a task that they cannot see needs them, or has ended. */

import { Notification } from "@jupyterlab/apputils";
import { effect } from "@preact/signals";
import { needsUser, quoted, type Tasks } from "../lab/tasks";
import type { TaskRow } from "../protocol/types";
import { isActive } from "../protocol/view";
import type { Navigation } from "./navigation";

const NEWS = {
  waiting: ["needs you", "warning"],
  paused: ["is paused", "warning"],
  completed: ["has finished", "success"],
  incomplete: ["ended incomplete", "warning"],
  failed: ["failed", "error"],
} as const;
/** Visibility is polled, since tabs, scrolling and layout can each bring a card into sight. */
const LOOK_MS = 400;
const TOAST_MS = 8000;

interface Notice {
  news: keyof typeof NEWS;
  shown?: { id: string; message: string };
}

function newsOf(row?: TaskRow): Notice["news"] | undefined {
  if (needsUser(row)) return "waiting";
  // Whoever stopped a task knows that it has ended.
  if (!row || isActive(row) || row.outcome === "stopped") return undefined;
  return row.outcome ?? "paused";
}

export class Notifications {
  private readonly notices = new Map<string, Notice>();
  private active: TaskRow[] = [];
  private timer?: number;

  constructor(
    private readonly tasks: Tasks,
    private readonly navigation: Navigation,
  ) {}

  watch(): void {
    effect(() => {
      const active = this.tasks.live.value.filter(isActive);
      // An ending is news only if the page saw the run at work.
      const ids = [...this.active, ...active].map(({ task_id }) => task_id);
      for (const id of new Set([...this.notices.keys(), ...ids])) this.update(id);
      this.active = active;
      this.lookSoon();
    });
  }

  private update(id: string): void {
    const [news, notice] = [newsOf(this.tasks.row(id)), this.notices.get(id)];
    if (news === notice?.news) return;
    if (notice) withdraw(notice);
    if (news) this.notices.set(id, { news });
    else this.notices.delete(id);
  }

  private lookSoon(): void {
    if (this.notices.size) this.timer ??= setTimeout(() => this.look(), LOOK_MS);
  }

  private look(): void {
    this.timer = undefined;
    for (const [id, notice] of this.notices) {
      const row = this.tasks.row(id);
      if (row && !this.navigation.isVisible(row)) {
        this.show(row, notice);
        continue;
      }
      withdraw(notice);
      // An ending is told once. A question is told again if the user walks away from it.
      if (notice.news !== "waiting") this.notices.delete(id);
    }
    this.lookSoon();
  }

  private show(row: TaskRow, notice: Notice): void {
    const { news, shown } = notice;
    const [words, type] = NEWS[news];
    const place = row.notebook ? ` in ${row.notebook.split("/").pop()}` : "";
    const message = `The agent ${words}: ${quoted(row)}${place}`;
    if (shown) {
      // The notebook may have been renamed.
      if (shown.message !== message) Notification.update({ id: shown.id, message });
      shown.message = message;
      return;
    }
    const callback = () => void this.navigation.goTo(this.tasks.row(row.task_id) ?? row);
    const id = Notification.emit(message, type, {
      autoClose: news === "waiting" ? false : TOAST_MS,
      actions: [{ label: "Show", displayType: "accent", callback }],
    });
    notice.shown = { id, message };
  }
}

function withdraw(notice: Notice): void {
  if (notice.shown) Notification.dismiss(notice.shown.id);
  notice.shown = undefined;
}
