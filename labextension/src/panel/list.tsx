/** Lists the tasks by notebook, a page at a time, under a search box. */

import { signal } from "@preact/signals";
import { useEffect, useMemo, useState } from "preact/hooks";
import { matches, type Tasks } from "../lab/tasks";
import { whyOffline } from "../link/server";
import type { TaskRow } from "../protocol/types";
import { RowView } from "./row";

const PAGE = 50;

interface ListProps {
  tasks: Tasks;
  go: (row: TaskRow) => unknown;
}

function byNotebook(rows: TaskRow[]): [string | null, TaskRow[]][] {
  const names = [...new Set(rows.map(({ notebook }) => notebook))];
  return names.map((name) => [name, rows.filter(({ notebook }) => notebook === name)]);
}

export function List({ tasks, go }: ListProps) {
  const [{ text, pages }, setQuery] = useState({ text: "", pages: 1 });
  const [problem, setProblem] = useState("");
  const search = text.trim();
  const hits = useMemo(() => signal<string[]>([]), [search]);
  const connection = tasks.connection.value;
  useEffect(() => {
    if (connection !== "live") return;
    // One extra row is fetched, to learn whether there are more.
    const loads = Array.from({ length: pages }, (_, at) => tasks.load(search, PAGE + 1, at * PAGE));
    Promise.all(loads).then(
      (ids) => {
        hits.value = ids.flat();
        setProblem("");
      },
      (error: unknown) => setProblem((error as Error).message),
    );
  }, [search, pages, connection]);

  const listed = new Set(hits.value);
  const found = tasks.rows.value.filter((row) => listed.has(row.task_id) || matches(row, search));
  // However old a task is, it is on show while its run is in progress.
  const shown = found.filter((row, at) => at < pages * PAGE || !row.outcome);
  const note = connection === "lost" ? whyOffline() : problem;
  return (
    <>
      <input
        type="search"
        aria-label="Search tasks"
        placeholder="Search tasks"
        value={text}
        onInput={({ currentTarget }) => setQuery({ text: currentTarget.value, pages: 1 })}
      />
      {note && <p role="status">{note}</p>}
      <div class="xa-panel-body">
        {byNotebook(shown).map(([name, rows]) => (
          <details key={name ?? ""} open>
            <summary title={name ?? undefined}>{name ?? "No notebook"}</summary>
            <ul>
              {rows.map((row) => (
                <RowView key={row.task_id} row={row} go={() => go(row)} />
              ))}
            </ul>
          </details>
        ))}
        {found.length > shown.length && (
          <button
            type="button"
            class="xa-older"
            onClick={() => setQuery({ text, pages: pages + 1 })}
          >
            Show older tasks
          </button>
        )}
        {!found.length && connection === "live" && (
          <p>{search ? "No task matches." : "No tasks yet. Start one in a cell, with %%xagent."}</p>
        )}
      </div>
    </>
  );
}
