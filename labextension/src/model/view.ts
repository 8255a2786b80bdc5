/** The JSON that the card draws. `xagent_jupyter/protocol/view.py` makes it. */

export type State = "pending" | "running" | "paused" | "waiting_for_user" | "completed" | "failed";
export type Outcome = "completed" | "incomplete" | "failed" | "stopped";
export type Mode = "auto" | "flash" | "balanced" | "think";
export type Approve = "ask" | "auto" | "bypass";
export type StepStatus =
  | "pending"
  | "running"
  | "waiting"
  | "paused"
  | "done"
  | "failed"
  | "denied"
  | "stopped"
  | "skipped";
export type CallStatus =
  "pending_approval" | "running" | "done" | "error" | "denied" | "not_run" | "interrupted";

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  /** Of the input. */
  cached_tokens: number;
  cost: number | null;
}

export interface Item {
  title: string;
  done: boolean;
}

export interface Question {
  id: string;
  text: string;
  choices: { value: string; label: string; detail: string }[];
  /** The step that asks. */
  step: number | null;
}

export interface Kept {
  id: string;
  text: string;
  waits: "queue" | "pause" | "hold";
}

export interface Options {
  mode: Mode;
  approve: Approve;
  model: string | null;
  /** These two hold for each run. */
  budget: number | null;
  max_tokens: number | null;
  allowed: string[];
}

export interface Head {
  task_id: string;
  state: State;
  transition: "pausing" | "resuming" | "cancelling" | null;
  outcome: Outcome | null;
  turn: number;
  version: number;
  seq: number;
  /** A card shows the turns of one cell: from this one, until a later cell continues the task. */
  first_turn: number;
  continued: boolean;
  reason: string;
  /** No new work starts, and the run ends once the work under way has. */
  ending: boolean;
  replaying: boolean;
  blocking: boolean;
  options: Options;
  model: string | null;
  notebook: string | null;
  kernel_id: string | null;
  usage: Usage;
  approvals: string[];
  questions: Question[];
  inbox: Kept[];
  /** What a new message would wait for. With nothing, it starts a turn at once. */
  message_waits: "queue" | "pause" | null;
  /** Whether this run has a next request that a message could join. */
  steerable: boolean;
  attachments: { name: string; sent: boolean }[];
}

export interface Run {
  id: number;
  prompt: string;
  resumed: boolean;
  /** Repeated from a record, with no model. */
  replayed: boolean;
  /** Taken in from a record, with nothing run. */
  recalled: boolean;
  undoable: boolean;
  undone: boolean;
  mode: Mode;
  chosen: Mode | null;
  outcome: Outcome | null;
  reason: string;
  checklist: Item[];
  plan: number[];
  /** How the plan's steps stood when the run ended. An older record does not say. */
  left_as?: StepStatus[];
  models?: string[];
  started: number;
  ended: number | null;
  summary: {
    steps: number;
    calls: number;
    seconds: number | null;
    usage: Usage;
    variables: string[];
    files: string[];
  };
}

export interface Step {
  id: number;
  turn: number;
  at: number;
  title: string;
  status: StepStatus;
  node: {
    needs: number[];
    tools: string[];
    isolated: boolean;
    checklist: Item[];
    failures: string[];
  } | null;
}

export interface Reply {
  id: number;
  turn: number;
  at: number;
  step: number | null;
  model: string;
  streaming: boolean;
  partial: boolean;
  text: string;
  reasoning: string;
  code: string;
  progress: { label: string; fraction: number | null } | null;
}

export interface Shown {
  text: string;
  language?: string;
  label?: string;
}

export type Output =
  | { kind: "text"; text: string; style: "stdout" | "stderr" | "value" | "markdown" | "error" }
  | { kind: "table"; head: string[][]; body: string[][]; index: number }
  | { kind: "image"; text: string; picture: string }
  | { kind: "omitted"; lines: number; characters: number };

export interface Call {
  id: string;
  at: number;
  reply: number;
  tool: string;
  arguments: unknown;
  title: string;
  shown: Shown[];
  access: "free" | "asks" | "always";
  /** The paths that make it ask even with Auto-approve on. */
  guarded: string[];
  /** The argument that the user may change before allowing. */
  editable: string | null;
  edited: boolean;
  status: CallStatus;
  /** Why it has not started, though it may run. */
  delay?: string;
  started: number | null;
  ended: number | null;
  decided_by: string | null;
  outputs: Output[];
}

export interface Remark {
  id: number;
  turn: number;
  at: number;
  step: number | null;
  kind:
    | "steer"
    | "attachment"
    | "removal"
    | "round"
    | "retry"
    | "guard"
    | "compaction"
    | "kernel"
    | "difference";
  text: string;
  /** From the recorded result to the new one. */
  diff: string;
}

export interface Process {
  id: string;
  turn: number;
  command: string;
  running: boolean;
  code: number | null;
  output: string;
}

export interface Rows {
  runs: Run;
  steps: Step;
  replies: Reply;
  calls: Call;
  remarks: Remark;
  pictures: { id: string; uri: string };
  processes: Process;
}

export type Table = keyof Rows;
export type View = { head: Head } & { [T in Table]: Rows[T][] };

export const TABLES: Table[] = [
  "runs",
  "steps",
  "replies",
  "calls",
  "remarks",
  "pictures",
  "processes",
];

export function sameCard(one: Head, other?: Head): boolean {
  return one.task_id === other?.task_id && one.first_turn === other.first_turn;
}

/** The first turn of the cell that continued a card's task. */
export function nextCard({ first_turn }: Head, runs: unknown[]): number {
  return first_turn + Math.max(runs.length, 1);
}

export function isActive({ state }: Pick<Head, "state">): boolean {
  return state === "pending" || state === "running" || state === "waiting_for_user";
}
