/** Reads a record, the copy of a view that a notebook keeps. Anyone can have written it. */

import type { Head, View } from "./types";
import { TABLES } from "./view";

export const MIME_TYPE = "application/vnd.xagent.task+json";
export const DAMAGED = "This saved agent run is damaged, and cannot be shown.";
const NEWER = "This agent run was saved by a newer xagent-jupyter. Upgrade to see it.";
const FORMAT = 2;
const PICTURE = /<img id="xagent-([\w-]+)" src="(data:image\/\w+;base64,[\w+/=]+)"/g;

function field(value: unknown, name: string): unknown {
  return typeof value === "object" && value ? (value as Record<string, unknown>)[name] : undefined;
}

/** Returns the view, or why there is none. Damage inside a row shows up only when it is drawn. */
export function readRecord(record: unknown): View | string {
  const format = field(record, "format");
  if (typeof format === "number" && format > FORMAT) return NEWER;
  const view = field(record, "view");
  const id = field(field(view, "head"), "task_id");
  const hasRows = (rows: unknown) =>
    Array.isArray(rows) && rows.every((row) => field(row, "id") !== undefined);
  const sound =
    (format === 1 || format === FORMAT) &&
    typeof id === "string" &&
    /^[\w-]+$/.test(id) && // The id and the first turn become part of a URL.
    Number.isInteger(field(field(view, "head"), "first_turn")) &&
    TABLES.every((table) => hasRows(field(view, table)));
  return sound ? (view as View) : DAMAGED;
}

/** Returns the head of the record in an output's MIME bundle, if it has a sound one. */
export function headIn(data: unknown): Head | undefined {
  const view = readRecord(field(data, MIME_TYPE));
  return typeof view === "string" ? undefined : view.head;
}

/** A plot is stored only once, in the HTML, where viewers without this package need it. */
export function picturesIn(data: Record<string, unknown>): View["pictures"] {
  const html = [data["text/html"]].flat().filter((part) => typeof part === "string");
  return [...html.join("").matchAll(PICTURE)].map(([, id = "", uri = ""]) => ({ id, uri }));
}
