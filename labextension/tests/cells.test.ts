import { deepEqual, ok, throws } from "node:assert/strict";
import { test } from "node:test";
import { editCells, readCells } from "../src/lab/cells";
import type { Edit } from "../src/protocol/types";

/** Stands in for a notebook of one code cell, and notes the changes that are made to it. */
function notebookWith(outputs: object[] = []) {
  const changes: unknown[] = [];
  const cell = { id: "a", source: "x = 1", toJSON: () => ({ cell_type: "code", outputs }) };
  const model = {
    cells: [cell],
    insertCell: (...given: unknown[]) => changes.push(given),
    deleteCell: (index: number) => changes.push(index),
  };
  return { notebook: model as unknown as Parameters<typeof readCells>[0], changes };
}

const cell = { cell_type: "code", source: "y" };

test("a cell is deleted only if it is still as the agent read it", () => {
  const { notebook, changes } = notebookWith();
  const edit = (source: string): Edit => ({
    operation: "delete",
    index: 0,
    expected: ["a", source],
    cell,
  });
  throws(() => editCells(notebook, edit("x = 0")), /has just changed/);
  deepEqual(changes, []);
  editCells(notebook, edit("x = 1"));
  deepEqual(changes, [0]);
});

test("a new code cell is trusted, so that its notebook stays trusted", () => {
  const { notebook, changes } = notebookWith();
  editCells(notebook, { operation: "insert", index: 1, expected: ["a"], cell });
  deepEqual(changes, [[1, { ...cell, metadata: { trusted: true } }]]);
});

test("long outputs are read as their two ends, and plots as just their type", () => {
  const long = `start${"x".repeat(100_000)}end`;
  const output = { output_type: "display_data", data: { "text/plain": long, "image/png": long } };
  const read = JSON.stringify(readCells(notebookWith([output]).notebook));
  ok(read.length < 5000 && /"startx+\\n…\\nx+end","image\/png":""/.test(read));
});
