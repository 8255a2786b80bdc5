/** Deletes a task, once the user has confirmed it. */

import { Dialog, showDialog, showErrorMessage } from "@jupyterlab/apputils";
import { quoted, type TaskRow } from "../lab/tasks";
import { post, Refused, request, sleep } from "../link/server";

/** A stopped run takes a moment to end, and its cell to let go. Till then the server refuses. */
const RETRIES = 40;
const RETRY_MS = 250;

async function erase(id: string, retries: number): Promise<void> {
  try {
    await request(`task/${id}`, { method: "DELETE" });
  } catch (error) {
    if (!retries || !(error instanceof Refused) || error.status !== 409) throw error;
    await sleep(RETRY_MS);
    await erase(id, retries - 1);
  }
}

export async function deleteTask(row: TaskRow): Promise<void> {
  const live = !row.outcome;
  const { button } = await showDialog({
    title: live ? "Stop and delete this task?" : "Delete this task?",
    body: `The history, workspace and Undo of ${quoted(row)} will be gone. Notebooks keep what they have saved.`,
    buttons: [
      Dialog.cancelButton(),
      Dialog.warnButton({ label: live ? "Stop and Delete" : "Delete" }),
    ],
    defaultButton: 0,
  });
  if (!button.accept) return;
  try {
    // It may have ended meanwhile. Any other reason to refuse this refuses the deletion too.
    if (live) await post(`task/${row.task_id}/command`, { type: "stop" }).catch(() => undefined);
    await erase(row.task_id, live ? RETRIES : 0);
  } catch (error) {
    await showErrorMessage("The task was not deleted", error as Error);
  }
}
