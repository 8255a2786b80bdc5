// Generated from xagent_jupyter by scripts/generate_types.py. Do not edit.

export interface Plain {
  kind: "text";
  style: "error" | "markdown" | "stderr" | "stdout" | "value";
  text: string;
}

export interface Table {
  kind: "table";
  body: string[][];
  head: string[][];
  index: number;
  text: string;
}

export interface Image {
  kind: "image";
  look: string;
  picture: string;
  text: string;
}

export interface Omitted {
  kind: "omitted";
  characters: number;
  lines: number;
}

export type Output = Plain | Table | Image | Omitted;

export interface Shown {
  label?: string;
  language?: string;
  text: string;
}

export type CallStatus = "denied" | "done" | "error" | "interrupted" | "not_run" | "pending_approval" | "running";

export interface Call {
  access: "always" | "asks" | "free";
  arguments: unknown;
  at: number;
  cautions?: string[];
  changed?: string;
  decided_by: string | null;
  delay?: string;
  digest: string;
  editable: string | null;
  edited: boolean;
  effects?: unknown[];
  ended: number | null;
  failed_line?: number;
  files: string[];
  grid?: string;
  guarded: string[];
  id: string;
  inputs?: unknown[] | null;
  loose?: string;
  outputs: Output[];
  reply: number;
  shown: Shown[];
  started: number | null;
  status: CallStatus;
  title: string;
  tool: string;
  variables: string[];
}

export interface Attachment {
  name: string;
  sent: boolean;
}

export interface InboxMessage {
  id: string;
  text: string;
  waits: "hold" | "pause" | "queue";
}

export type Approve = "ask" | "auto" | "bypass";

export type Mode = "auto" | "balanced" | "flash" | "think";

export interface Options {
  allowed: string[];
  approve: Approve;
  budget: number | null;
  max_tokens: number | null;
  mode: Mode;
  model: string | null;
}

export type Outcome = "completed" | "failed" | "incomplete" | "stopped";

export interface Choice {
  detail: string;
  label: string;
  value: string;
}

export interface Question {
  choices: Choice[];
  id: string;
  step?: number | null;
  text: string;
}

export type State = "completed" | "failed" | "paused" | "pending" | "running" | "waiting_for_user";

export interface Usage {
  cached_tokens: number;
  cost: number | null;
  input_tokens: number;
  output_tokens: number;
}

export interface Head {
  approvals: string[];
  attach?: string[];
  attachments?: Attachment[];
  blocking: boolean;
  cell_id: string | null;
  characters: number;
  continued: boolean;
  ending?: boolean;
  first_turn: number;
  folder: string;
  inbox: InboxMessage[];
  kernel_id?: string | null;
  key: string;
  message_waits?: "pause" | "queue" | null;
  model: string | null;
  notebook: string | null;
  options: Options;
  out?: string | null;
  outcome: Outcome | null;
  questions: Question[];
  reason: string;
  replaying: boolean;
  seq: number;
  state: State;
  steerable?: boolean;
  task_id: string;
  transition: "cancelling" | "pausing" | "resuming" | null;
  turn: number;
  usage: Usage;
  version: number;
  workspace: string;
}

export interface Picture {
  id: string;
  uri: string;
}

export interface Process {
  code: number | null;
  command: string;
  id: string;
  output: string;
  running: boolean;
  turn: number;
}

export interface Remark {
  at: number;
  diff: string;
  id: number;
  kind: "attachment" | "compaction" | "difference" | "guard" | "kernel" | "removal" | "replay" | "retry" | "round" | "steer";
  step: number | null;
  text: string;
  turn: number;
}

export interface Figure {
  call?: string;
  cell?: string;
  line?: string;
  source: "code" | "message" | "output" | null;
  start: number;
  step?: number;
  text: string;
}

export interface Progress {
  fraction: number | null;
  label: string;
}

export interface Reply {
  at: number;
  code: string;
  figures?: Figure[];
  id: number;
  model: string;
  partial: boolean;
  progress: Progress | null;
  reasoning: string;
  step: number | null;
  streaming: boolean;
  text: string;
  turn: number;
}

export interface Item {
  done: boolean;
  title: string;
}

export type StepStatus = "denied" | "done" | "failed" | "paused" | "pending" | "running" | "skipped" | "stopped" | "waiting";

export interface Summary {
  calls: number;
  files: string[];
  seconds: number | null;
  steps: number;
  unchanged?: boolean;
  usage: Usage;
  variables: string[];
}

export interface Run {
  answer: string | null;
  caveats?: string[];
  checklist: Item[];
  chosen: Mode | null;
  differs?: boolean;
  ended: number | null;
  given?: unknown[];
  id: number;
  inherits?: boolean;
  left_as?: StepStatus[];
  mode: Mode;
  models?: string[];
  out_of_date?: string;
  outcome: Outcome | null;
  outdated?: string[];
  partly_undone?: boolean;
  plan: number[];
  prompt: string;
  reason: string;
  recalled: boolean;
  relied_on?: unknown[];
  replayed: boolean;
  resumed: boolean;
  started: number;
  summary: Summary;
  superseded?: string[];
  told: Record<string, string>;
  undoable: boolean;
  undone: boolean;
  unrecorded?: boolean;
  updates?: boolean;
}

export interface PlanNode {
  checklist: Item[];
  failures: string[];
  isolated: boolean;
  name: string;
  needs: number[];
  tools: string[];
}

export interface Step {
  at: number;
  id: number;
  node: PlanNode | null;
  number: number;
  status: StepStatus;
  title: string;
  turn: number;
}

export interface View {
  calls: Call[];
  head: Head;
  pictures: Picture[];
  processes: Process[];
  remarks: Remark[];
  replies: Reply[];
  runs: Run[];
  steps: Step[];
}

export interface Settings {
  always_ask_tools: string[];
  approval_mode: Approve;
  approval_modes: Approve[];
  bypassed_tools: string[];
  instructions: string;
  low_risk: boolean;
  model: string | null;
  model_is_fixed: boolean;
  scratch_folders: string[];
}

export interface UndoObstacle {
  name: string;
  reason: string;
}

export interface UndoChange {
  action: "remove" | "restore";
  changed_since: boolean;
  kind: "file" | "variable";
  name: string;
}

export interface UndoOffer {
  cannot: UndoObstacle[];
  restores: UndoChange[];
  seen: string[];
}

export interface UndoItem {
  kind: "file" | "variable";
  name: string;
}

export interface UndoResult {
  cannot: UndoObstacle[];
  restored: UndoItem[];
  skipped: UndoItem[];
}

export interface TaskRow {
  cell_id: string | null;
  created: number;
  done: number;
  notebook: string | null;
  outcome: Outcome | null;
  prompt: string;
  state: State;
  task_id: string;
  total: number;
  turn: number;
  waits: number;
}

export interface Served {
  name: string;
  path: string;
  size: number;
  url: string;
}

export interface Presence {
  elsewhere: boolean;
  leads: boolean;
  type: "standing";
}

export interface Edit {
  cell: Record<string, unknown>;
  expected: string[];
  index: number;
  operation: "delete" | "insert" | "replace";
}

export interface Suggestion {
  detail: string;
  kind: "column" | "file" | "folder" | "skill" | "variable";
  name: string;
  text: string;
}

export interface Pause {
  type: "pause";
}

export interface Resume {
  type: "resume";
}

export interface Cancel {
  type: "cancel";
}

export interface Stop {
  type: "stop";
}

export interface Background {
  type: "background";
}

export interface UpdateAnswer {
  type: "update_answer";
}

export type Delivery = "hold" | "queue" | "steer";

export interface Message {
  type: "message";
  answers?: string | null;
  delivery?: Delivery;
  text: string;
}

export interface EditMessage {
  type: "edit_message";
  id: string;
  text: string;
}

export interface RemoveMessage {
  type: "remove_message";
  id: string;
}

export interface SendMessage {
  type: "send_message";
  delivery?: Delivery;
  id: string;
}

export interface Decide {
  type: "decide";
  allow: boolean;
  edited?: string | null;
  for_task?: boolean;
  ids: string[];
  reason?: string | null;
}

export interface StopProcess {
  type: "stop_process";
  id: string;
}

export interface Answer {
  type: "answer";
  id: string;
  text: string;
}

export interface Configure {
  type: "configure";
  allowed?: string[];
  approve?: Approve;
  budget?: number | null;
  max_tokens?: number | null;
  mode?: Mode;
  model?: string;
}

export type Command = Pause | Resume | Cancel | Stop | Background | UpdateAnswer | Message | EditMessage | RemoveMessage | SendMessage | Decide | StopProcess | Answer | Configure;

export interface SettingsChange {
  approval_mode?: Approve | null;
  bypassed_tools?: string[] | null;
  instructions?: string | null;
  low_risk?: boolean | null;
  model?: string | null;
  scratch_folders?: string[] | null;
}
