/** The icons and words for how a task, a run and a step stand. */

import type { Outcome, Run, State, StepStatus } from "../model/view";
import type { IconName } from "./icons";

export type Status = [icon: IconName, words: string];

export const STATUS: Record<State | Outcome, Status> = {
  pending: ["pending", "Pending"],
  running: ["running", "Running"],
  waiting_for_user: ["waiting", "Waiting for you"],
  paused: ["paused", "Paused"],
  completed: ["done", "Completed"],
  incomplete: ["waiting", "Incomplete"],
  failed: ["failed", "Failed"],
  stopped: ["stopped", "Stopped"],
};

export const STEP_WORDS: Record<StepStatus, string> = {
  pending: "Not started",
  running: "Running",
  waiting: "Waiting for you",
  done: "Done",
  failed: "Failed",
  denied: "Denied",
  stopped: "Stopped",
  skipped: "Skipped",
};

export function verdict(outcome: Outcome, run?: Run): Status {
  if (outcome === "completed" && run?.undone) return ["undone", "Undone"];
  if (outcome !== "completed" || !run?.replayed) return STATUS[outcome];
  return ["replayed", run.recalled ? "From the record" : "Replayed"];
}
