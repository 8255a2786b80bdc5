/** The server's settings, as `GET /api/chat/settings` gives them. */

import type { Approve } from "./view";

export interface Choices {
  model: string | null;
  approval_mode: Approve;
  low_risk: boolean;
  scratch_folders: string[];
  bypassed_tools: string[];
}

export interface Settings extends Choices {
  /** Those that the operator permits. */
  approval_modes: Approve[];
  always_ask_tools: string[];
  model_is_fixed: boolean;
}
