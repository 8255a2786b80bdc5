/** Gives an open notebook a kernel again, when a task of its needs one. */

import type { Context } from "./notebooks";

/** `name` is the kind of kernel that the task had. */
export async function startKernel({ sessionContext }: Context, name: string | null): Promise<void> {
  // After a restart of the server, the page can still hold a session that no longer exists.
  await sessionContext.sessionManager.refreshRunning();
  if (sessionContext.session?.kernel) return;
  await sessionContext.changeKernel({ name: name ?? sessionContext.kernelPreference.name });
}
