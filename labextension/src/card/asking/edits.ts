/** Keeps and sends the edits that the user types into calls that wait for approval. */

import type { Session } from "../../link/session";
import type { Call } from "../../protocol/types";
import { typed, type Typed } from "../parts/drafts";

/** The value is null while the call's editor is closed. */
export function editOf(session: Session, { id }: Call): Typed {
  return typed(session, `edit/${id}`);
}

export function editableText({ editable, arguments: given }: Call): string | undefined {
  const text = editable && (given as Record<string, unknown>)[editable];
  return typeof text === "string" ? text : undefined;
}

/** Says whether a call asks even under Auto-approve and Allow for this task. */
export function isGuarded({ guarded, cautions = [] }: Call): boolean {
  return guarded.length + cautions.length > 0;
}

/** Allows a call with the text that is in its editor, if that is open. */
export async function allowAsShown(session: Session, call: Call): Promise<boolean> {
  const edit = editOf(session, call);
  const edited = edit.value === editableText(call) ? undefined : (edit.value ?? undefined);
  const accepted = await session.send({ type: "decide", ids: [call.id], allow: true, edited });
  if (accepted) edit.value = null; // The call may ask again at once.
  return accepted;
}

/**
 * Call this before a command that lets waiting calls run unasked: those of `tool`, or else all. The
 * server knows nothing of an edit that is still being typed, and would run the original.
 */
export async function sendEditsFirst(session: Session, tool?: string): Promise<boolean> {
  for (const id of session.current.value?.approvals ?? []) {
    const call = session.store.row("calls", id);
    if (!call || editOf(session, call).value === null) continue;
    const waived = call.access === "asks" && !isGuarded(call) && (tool ?? call.tool) === call.tool;
    if (waived && !(await allowAsShown(session, call))) return false;
  }
  return true;
}
