/** Holds the server's tasks that the page has needed so far, and follows the feed of changes. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Token } from "@lumino/coreutils";
import { computed, signal } from "@preact/signals";
import { closing, get, stayConnected } from "../link/server";
import type { TaskRow } from "../protocol/types";

/** In Think, one step can wait for the user while another works. */
export function needsUser(row?: TaskRow): boolean {
  return row?.state === "waiting_for_user" || (row?.state === "running" && row.waits > 0);
}

/** The server gives at most this many rows at once. */
const MOST = 1000;

export class Tasks {
  private readonly known = signal(new Map<string, TaskRow>());
  /** The feed has reported these tasks, so a listing that was under way must not overwrite them. */
  private heard = new Set<string>();
  private readonly listeners = new Set<(row: TaskRow) => void>();

  readonly connection = signal<"connecting" | "live" | "lost">("connecting");
  /** The newest task comes first. One that has no prompt yet is left out. */
  readonly rows = computed(() =>
    [...this.known.value.values()].filter(({ turn }) => turn).sort((a, b) => b.created - a.created),
  );
  /** These tasks have a run that has not ended, though it may be paused. */
  readonly live = computed(() => this.rows.value.filter(({ outcome }) => !outcome));

  row(id: string): TaskRow | undefined {
    return this.known.value.get(id);
  }

  /** Calls `hear` when a run starts or ends, until the returned function is called. */
  onRun(hear: (row: TaskRow) => void): () => void {
    this.listeners.add(hear);
    return () => this.listeners.delete(hear);
  }

  /** Adds one page of a search's results to the rows, and returns their ids. */
  async load(search: string, limit: number, offset: number): Promise<string[]> {
    const query = `search=${encodeURIComponent(search)}&limit=${limit}&offset=${offset}`;
    const rows = await listTasks(query);
    this.put(rows.filter(({ task_id }) => !this.heard.has(task_id)));
    return rows.map(({ task_id }) => task_id);
  }

  listen(): void {
    void stayConnected("feed", (socket) => this.follow(socket));
  }

  private async follow(socket: WebSocket): Promise<boolean> {
    socket.onopen = async () => {
      this.heard = new Set();
      // The newest tasks are listed too, in case they ended while the feed was disconnected.
      const rows = await Promise.all([unfinished(), listTasks("limit=100")]).then(
        (lists) => lists.flat(),
        () => socket.close(),
      );
      if (!rows || socket.readyState !== WebSocket.OPEN) return;
      const unheard = (id: string) => !this.heard.has(id);
      const listed = rows.filter(({ task_id }) => unheard(task_id));
      this.put(listed, [...this.known.peek().keys()].filter(unheard));
      this.connection.value = "live";
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const { tasks, deleted } = JSON.parse(data) as { tasks: TaskRow[]; deleted: string[] };
      for (const id of [...tasks.map(({ task_id }) => task_id), ...deleted]) this.heard.add(id);
      this.put(tasks, deleted);
    };
    await closing(socket);
    const worked = this.connection.peek() === "live";
    this.connection.value = "lost";
    return worked;
  }

  private put(rows: TaskRow[], dropped: string[] = []): void {
    const known = new Map(this.known.peek());
    const moved = rows.filter(({ task_id, turn, outcome }) => {
      const old = known.get(task_id);
      return turn !== old?.turn || outcome !== old.outcome;
    });
    for (const id of dropped) known.delete(id);
    for (const row of rows) known.set(row.task_id, row);
    this.known.value = known;
    for (const row of moved) for (const hear of this.listeners) hear(row);
  }
}

export const ITasks = new Token<Tasks>("xagent-jupyter:ITasks");

export const tasks: JupyterFrontEndPlugin<Tasks> = {
  id: "xagent-jupyter:tasks",
  description: "Follows the server's tasks.",
  provides: ITasks,
  activate() {
    const tasks = new Tasks();
    tasks.listen();
    return tasks;
  },
};

export async function listTasks(query: string): Promise<TaskRow[]> {
  return (await get<{ tasks: TaskRow[] }>(`tasks?${query}`)).tasks;
}

async function unfinished(offset = 0): Promise<TaskRow[]> {
  const rows = await listTasks(`unfinished=1&limit=${MOST}&offset=${offset}`);
  return rows.length < MOST ? rows : [...rows, ...(await unfinished(offset + MOST))];
}

/** Searches as the server does, except that a row has only the start of its prompt. */
export function matches({ prompt, notebook }: TaskRow, search: string): boolean {
  return `${prompt} ${notebook ?? ""}`.toLowerCase().includes(search.toLowerCase());
}

/** Quotes the start of a prompt, to name its task in a sentence. */
export function quoted({ prompt }: TaskRow): string {
  const line = prompt.trim().replace(/\s+/g, " ");
  return `“${line.replace(/^(.{50}).+/u, "$1…")}”`;
}
