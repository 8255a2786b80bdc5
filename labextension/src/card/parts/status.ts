/** Chooses the icon and the words for the status of a task, a run, a step or a call. */

import type {
  Call,
  CallStatus,
  Head,
  Outcome,
  Run,
  State,
  Step,
  StepStatus,
} from "../../protocol/types";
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

/** Returns a run's planned steps. If the run has ended, they have the status that it left. */
export function planOf(run: Run, step: (id: number) => Step | undefined): Step[] {
  return run.plan.flatMap((id, at) => {
    const now = step(id);
    return now ? { ...now, status: run.left_as?.[at] ?? now.status } : [];
  });
}

const OUT_OF_DATE: Status = ["waiting", "Out of date"];

export const undone = (run: Run) => (run.partly_undone ? "Partly undone" : "Undone");

/** A run that ended with no outcome was paused when the next turn began. */
export function runStatus(outcome: Outcome | null, run?: Run): Status {
  if (!outcome) return STATUS.paused;
  if (outcome === "completed" && run?.undone) return ["undone", undone(run)];
  if (outcome === "completed" && run?.superseded?.length) return OUT_OF_DATE;
  if (outcome !== "completed" || !run?.replayed) return STATUS[outcome];
  return ["replayed", run.recalled ? "From the record" : "Replayed"];
}

const TRANSITIONS = { pausing: "Pausing…", resuming: "Resuming…", cancelling: "Stopping…" };

/** `current` is false for a card that shows only a saved record. */
export function taskStatus(head: Head | null, current: boolean, run?: Run): Status {
  if (!head) return ["running", "Starting…"];
  if (head.continued) return ["done", "Continued"];
  if (head.outcome === "completed" && run?.out_of_date) return OUT_OF_DATE;
  if (head.outcome && !(current && head.replaying)) return runStatus(head.outcome, run);
  if (!current) return ["pending", "Unfinished when saved"];
  if (head.transition) return ["running", TRANSITIONS[head.transition]];
  if (head.ending) return ["running", "Ending…"];
  const working = head.state === "pending" || head.state === "running";
  return head.replaying && (working || head.outcome)
    ? ["running", "Replaying"]
    : STATUS[head.state];
}
