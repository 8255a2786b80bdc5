/** Deletes a task, once the user has confirmed it. */

import { Dialog, showDialog, showErrorMessage } from "@jupyterlab/apputils";
import { quoted } from "../lab/tasks";
import { post, Refused, request, sleep } from "../link/server";
import type { TaskRow } from "../protocol/types";

/** The server refuses until a stopped run has ended and its cell has stopped waiting. */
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
    // The run may have ended meanwhile. Any other failure will come up again in the deletion.
    if (live) await post(`task/${row.task_id}/command`, { type: "stop" }).catch(() => undefined);
    await erase(row.task_id, live ? RETRIES : 0);
  } catch (error) {
    await showErrorMessage("The task was not deleted", error as Error);
  }
}
