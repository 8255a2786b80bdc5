/** Puts a dot on the tab of each notebook with a run in progress, and on the sidebar's tab. */

import type { INotebookTracker } from "@jupyterlab/notebook";
import type { Widget } from "@lumino/widgets";
import { effect } from "@preact/signals";
import { needsUser, type Tasks } from "../lab/tasks";
import type { TaskRow } from "../protocol/types";
import { isActive } from "../protocol/view";

export function dotFor(rows: TaskRow[]): "waiting" | "working" | "" {
  if (rows.some(needsUser)) return "waiting";
  return rows.some(isActive) ? "working" : "";
}

function mark({ title }: Widget, rows: TaskRow[]): void {
  const xagent = dotFor(rows);
  if (xagent !== (title.dataset.xagent ?? "")) title.dataset = { ...title.dataset, xagent };
}

export function markTabs(tasks: Tasks, notebooks: INotebookTracker, sidebar: Widget): void {
  function markAll() {
    const live = tasks.live.value;
    mark(sidebar, live);
    notebooks.forEach((panel) => {
      const own = live.filter(({ notebook }) => notebook === panel.context.localPath);
      mark(panel, own);
    });
  }
  effect(markAll);
  notebooks.widgetAdded.connect((_, { context }) => {
    context.pathChanged.connect(markAll); // The feed can tell of a rename before the page knows.
    markAll();
  });
}
