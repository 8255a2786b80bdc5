/** Builds views and rows that have only the fields which a test is about. */

import type { Head, View } from "../src/protocol/types";
import { TABLES, type Rows, type TableName } from "../src/protocol/view";

export function partial<T>(fields: Partial<T>): T {
  return fields as T;
}

export function head(fields: Partial<Head> = {}): Head {
  return partial<Head>({ task_id: "t", first_turn: 1, version: 1, state: "running", ...fields });
}

type SomeRows = { [T in TableName]?: Partial<Rows[T]>[] };

export function view(rows: SomeRows = {}, fields: Partial<Head> = {}): View {
  const tables = Object.fromEntries(TABLES.map((table) => [table, rows[table] ?? []]));
  return partial<View>({ head: head(fields), ...tables });
}
