/** What the card can ask for. `xagent_jupyter/protocol/commands.py` says what each one does. */

import type { Options } from "./view";

export type Delivery = "queue" | "steer" | "hold";

export interface Decision {
  allow: boolean;
  reason?: string;
  edited?: string;
  for_task?: boolean;
}

export type Command =
  | { type: "pause" | "resume" | "cancel" | "stop" | "background" }
  | { type: "message"; text: string; delivery: Delivery; answers: string | null }
  | { type: "edit_message" | "answer"; id: string; text: string }
  | { type: "remove_message" | "stop_process"; id: string }
  | { type: "send_message"; id: string; delivery: Delivery }
  | ({ type: "decide"; ids: string[] } & Decision)
  | ({ type: "configure" } & Partial<Options>);

/** Each command gets one of these, in order. */
export type Receipt = { type: "ack" } | { type: "error"; message: string };
