import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { matches, needsUser, quoted } from "../src/lab/tasks";
import { dotFor } from "../src/panel/dots";
import type { TaskRow } from "../src/protocol/types";
import { partial } from "./support";

const row = (fields: Partial<TaskRow>) => partial<TaskRow>({ waits: 0, ...fields });

test("a running task needs the user when one of its steps waits, but a paused one does not", () => {
  const states = ["running", "paused"] as const;
  deepEqual(
    states.map((state) => needsUser(row({ state, waits: 1 }))),
    [true, false],
  );
});

test("a tab's dot shows a task that needs the user before one that works", () => {
  const rows = (["paused", "running", "waiting_for_user"] as const).map((state) => row({ state }));
  deepEqual(
    [1, 2, 3].map((end) => dotFor(rows.slice(0, end))),
    ["", "working", "waiting"],
  );
});

test("a search looks at the prompt and the notebook, in any case", () => {
  const task = row({ prompt: "Plot sales", notebook: "Q3.ipynb" });
  deepEqual(
    ["SALES", "q3", "cost"].map((search) => matches(task, search)),
    [true, true, false],
  );
});

test("a long prompt is quoted on one line, and never cut inside a character", () => {
  equal(quoted(row({ prompt: " a\n b " })), "“a b”");
  equal(quoted(row({ prompt: "😀".repeat(60) })), `“${"😀".repeat(50)}…”`);
});
