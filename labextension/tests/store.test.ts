import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { effect } from "@preact/signals";
import { Store, type Entry } from "../src/protocol/store";
import { view } from "./support";

const keys = (entries: Entry[]) => entries.map(({ key }) => key);
const reply = (id: number, step: number | null = null) => ({ id, at: id, turn: 1, step });

test("a run's rows are in the order of their events, whichever arrives first", () => {
  const store = new Store();
  store.patch(view({ replies: [reply(9)], steps: [{ id: 1, turn: 1, at: 5 }] }));
  store.patch(view({ remarks: [reply(7), reply(2)] }));
  deepEqual(keys(store.children("runs", 1)), ["remarks/2", "steps/1", "remarks/7", "replies/9"]);
});

test("steps that come from one event are in the order of their numbers", () => {
  const store = new Store();
  store.patch(view({ steps: [10, 2, 9].map((id) => ({ id, turn: 1, at: 5 })) }));
  deepEqual(keys(store.children("runs", 1)), ["steps/2", "steps/9", "steps/10"]);
});

test("a reply moves from its run into its step", () => {
  const store = new Store();
  store.patch(view({ replies: [reply(3)] }));
  store.patch(view({ replies: [reply(3, 1)] }));
  deepEqual(store.children("runs", 1), []);
  deepEqual(keys(store.children("steps", 1)), ["replies/3"]);
});

test("a patch keeps the rows that it lacks, and a whole view drops them", () => {
  const store = new Store();
  store.patch(view({ runs: [{ id: 1 }] }));
  store.patch(view({ runs: [{ id: 2 }] }));
  deepEqual(keys(store.runs), ["runs/1", "runs/2"]);
  store.replace(view({ runs: [{ id: 2 }] }));
  deepEqual(keys(store.runs), ["runs/2"]);
  equal(store.row("runs", 1), undefined);
});

test("a row's reader hears when it arrives or changes, and of nothing else", () => {
  const store = new Store();
  const seen: unknown[] = [];
  effect(() => void seen.push(store.row("replies", 3)?.text));
  for (const text of ["a", "a", "ab"]) store.patch(view({ replies: [{ ...reply(3), text }] }));
  store.patch(view({ replies: [reply(4)] }));
  deepEqual(seen, [undefined, "a", "ab"]);
});

test("text that streams does not redraw the list that it is in", () => {
  const store = new Store();
  store.patch(view({ replies: [reply(3)] }));
  const before = store.children("runs", 1);
  store.patch(view({ replies: [{ ...reply(3), text: "more" }] }));
  equal(store.children("runs", 1), before);
});
