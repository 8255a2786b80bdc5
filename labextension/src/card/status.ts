/** The icons and words for how a task, a run and a step stand. */

import type { Call, CallStatus, Outcome, Run, State, Step, StepStatus } from "../model/view";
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
  paused: "Paused",
  done: "Done",
  failed: "Failed",
  denied: "Denied",
  stopped: "Stopped",
  skipped: "Skipped",
};

const CALL_STATUS: Record<CallStatus, Status> = {
  pending_approval: ["waiting", "Not yet allowed"],
  running: ["running", "Running"],
  done: ["done", "Done"],
  error: ["failed", "Failed"],
  denied: ["denied", "Denied"],
  not_run: ["skipped", "Not run"],
  interrupted: ["stopped", "Interrupted"],
};

export function callStatus({ status, started, delay }: Call): Status {
  const waits = status === "running" && started === null;
  return waits ? ["pending", delay ?? "Not started"] : CALL_STATUS[status];
}

/** Each of a run's planned steps as it is, or as the run left it. */
export function planOf(run: Run, step: (id: number) => Step | undefined): Step[] {
  return run.plan.flatMap((id, at) => {
    const now = step(id);
    return now ? { ...now, status: run.left_as?.[at] ?? now.status } : [];
  });
}

/** A run that ended with no outcome was paused when the next turn began. */
export function verdict(outcome: Outcome | null, run?: Run): Status {
  if (!outcome) return STATUS.paused;
  if (outcome === "completed" && run?.undone) return ["undone", "Undone"];
  if (outcome !== "completed" || !run?.replayed) return STATUS[outcome];
  return ["replayed", run.recalled ? "From the record" : "Replayed"];
}
