import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { callStatus, planOf, runStatus, taskStatus } from "../src/card/parts/status";
import type { Call, Head, Run, Step } from "../src/protocol/types";
import { head, partial } from "./support";

const live = (fields: Partial<Head>) => taskStatus(head(fields), true)[1];

test("a saved record never claims that its task is running", () => {
  equal(live({}), "Running");
  equal(taskStatus(head(), false)[1], "Unfinished when saved");
});

test("a request that is being carried out is shown in place of the state", () => {
  equal(live({ transition: "cancelling", ending: true }), "Stopping…");
  equal(live({ ending: true }), "Ending…");
});

test("a replay says so between its turns too, but not while it waits for the user", () => {
  equal(live({ replaying: true, state: "completed", outcome: "completed" }), "Replaying");
  equal(live({ replaying: true, state: "waiting_for_user" }), "Waiting for you");
});

test("a card whose task went on under a later cell does not show that cell's outcome", () => {
  equal(live({ continued: true, outcome: "failed" }), "Continued");
});

test("a completed run says whether it was replayed, recalled or undone", () => {
  const runs = [{}, { replayed: true }, { replayed: true, recalled: true }, { undone: true }];
  const words = runs.map((run) => runStatus("completed", partial<Run>(run))[1]);
  deepEqual(words, ["Completed", "Replayed", "From the record", "Undone"]);
});

test("a run that failed says so, even if it was replayed or undone", () => {
  equal(runStatus("failed", partial<Run>({ replayed: true, undone: true }))[1], "Failed");
});

test("a call that has not started says why, if its record does", () => {
  const words = (call: Partial<Call>) =>
    callStatus(partial<Call>({ status: "running", ...call }))[1];
  equal(words({ started: null, delay: "Runs on Resume" }), "Runs on Resume");
  equal(words({ started: null }), "Not started");
  equal(words({ started: 5 }), "Running");
});

test("a plan is shown as its run left it, or as it is now if the record does not say", () => {
  const step = (id: number) => (id < 3 ? partial<Step>({ id, status: "done" }) : undefined);
  const statuses = (run: Partial<Run>) =>
    planOf(partial<Run>({ plan: [1, 2, 3], ...run }), step).map(({ status }) => status);
  deepEqual(statuses({ left_as: ["done", "stopped", "pending"] }), ["done", "stopped"]);
  deepEqual(statuses({}), ["done", "done"]);
});
