/**
 * Holds a view's flat tables as a tree of signals.
 *
 * Each row and each list of children is a signal of its own, so a patch redraws only what it names,
 * however long the run is.
 */

import { batch, signal, type Signal } from "@preact/signals";
import type { Head, View } from "./types";
import { TABLES, type Rows, type TableName } from "./view";

type Id = string | number;

/** An entry gives a row's place among its parent's children. */
export interface Entry {
  key: string;
  table: TableName;
  id: Id;
  at: number;
  parent: string;
  planned: boolean;
}

const numeric = new Intl.Collator("en", { numeric: true });
const keyOf = (table: TableName, id: Id) => `${table}/${id}`;

const inLane = (row: Rows["replies" | "remarks"]) =>
  row.step === null ? keyOf("runs", row.turn) : keyOf("steps", row.step);

const PARENT: { [T in TableName]: (row: Rows[T]) => string } = {
  runs: () => "task",
  steps: (step) => keyOf("runs", step.turn),
  replies: inLane,
  remarks: inLane,
  calls: (call) => keyOf("replies", call.reply),
  pictures: () => "pictures",
  processes: (process) => keyOf("processes", process.turn),
};

/** Makes each signal when it is first read, since a row can name one that comes later. */
export class Signals<K, V> {
  private readonly signals = new Map<K, Signal<V>>();

  constructor(private readonly initial: V) {}

  of(key: K): Signal<V> {
    const found = this.signals.get(key) ?? signal(this.initial);
    this.signals.set(key, found);
    return found;
  }
}

export class Store {
  readonly head = signal<Head | null>(null);
  private readonly rows = new Signals<string, Rows[TableName] | undefined>(undefined);
  private readonly lists = new Signals<string, Entry[]>([]);
  private readonly entries = new Map<string, Entry>();

  row<T extends TableName>(table: T, id: Id): Rows[T] | undefined {
    return this.rows.of(keyOf(table, id)).value as Rows[T] | undefined;
  }

  get runs(): Entry[] {
    return this.lists.of("task").value;
  }

  children(table: TableName, id: Id): Entry[] {
    return this.lists.of(keyOf(table, id)).value;
  }

  patch(view: View): void {
    batch(() => {
      this.head.value = view.head;
      for (const table of TABLES) for (const row of view[table]) this.upsert(table, row);
    });
  }

  /** Takes a whole view, and drops every row that it lacks. */
  replace(view: View): void {
    const keys = new Set(TABLES.flatMap((table) => view[table].map(({ id }) => keyOf(table, id))));
    batch(() => {
      for (const entry of this.entries.values()) {
        if (keys.has(entry.key)) continue;
        this.unlist(entry);
        this.rows.of(entry.key).value = undefined;
      }
      this.patch(view);
    });
  }

  private upsert<T extends TableName>(table: T, row: Rows[T] & { id: Id }): void {
    const key = keyOf(table, row.id);
    const held = this.rows.of(key);
    if (JSON.stringify(held.peek()) === JSON.stringify(row)) return;
    held.value = row;

    const { at = 0, node = null } = row as Partial<Rows["steps"]>;
    const entry = { key, table, id: row.id, at, parent: PARENT[table](row), planned: !!node };
    const old = this.entries.get(key);
    if (old?.parent === entry.parent && old.at === at) return;
    if (old) this.unlist(old);
    this.entries.set(key, entry);
    const list = this.lists.of(entry.parent);
    // The steps of a plan share one `at`, and processes have none, so ties go by number.
    const precedes = (other: Entry) => (other.at - at || numeric.compare(other.key, key)) < 0;
    list.value = list.peek().toSpliced(list.peek().findLastIndex(precedes) + 1, 0, entry);
  }

  private unlist(entry: Entry): void {
    const list = this.lists.of(entry.parent);
    list.value = list.peek().filter((other) => other !== entry);
    this.entries.delete(entry.key);
  }
}
