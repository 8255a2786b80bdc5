/** A view is the JSON that the card draws. `xagent_jupyter/protocol/view.py` makes it. */

import type { Head, View } from "./types";

export type TableName = Exclude<keyof View, "head">;
export type Rows = { [T in TableName]: View[T][number] };

export const TABLES: TableName[] = [
  "runs",
  "steps",
  "replies",
  "calls",
  "remarks",
  "pictures",
  "processes",
];

export function sameCard(one: Pick<Head, "task_id" | "first_turn">, other?: Head): boolean {
  return one.task_id === other?.task_id && one.first_turn === other.first_turn;
}

/** Returns the first turn of the cell that continued a card's task. */
export function nextCard({ first_turn }: Head, runs: unknown[]): number {
  return first_turn + Math.max(runs.length, 1);
}

export function isActive({ state }: Pick<Head, "state">): boolean {
  return state === "pending" || state === "running" || state === "waiting_for_user";
}
