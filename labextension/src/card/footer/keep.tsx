/** Offers Keep the code, which adds what a cell's runs did as ordinary cells. */

import type { Cell } from "../../link/frontend";
import { getRecord, post } from "../../link/server";
import type { Head, Run } from "../../protocol/types";
import { count } from "../../text/format";
import { useCell, useSession } from "../parts/context";
import { Button } from "../parts/inputs";

const hasCode = (run?: Run) => !!run?.summary.steps && !run.undone;

/** `tell` is given a sentence about what a click has done. */
export function Keep({ tell }: { tell: (news: string) => void }) {
  const session = useSession();
  const cell = useCell();
  const { store } = session;
  const worked = store.runs.some(({ id }) => hasCode(store.row("runs", id)));
  if (!cell || !worked || !(session.served.value || session.saved)) return null;

  async function keep(cell: Cell) {
    const head = store.head.value as Head;
    const data = session.confirmed.value ? await getRecord(head) : session.saved?.();
    const { cells } = await post<{ cells: Record<string, string>[] }>("cells", { data });
    // The Markdown cells have the prompts and the answers, which the card already shows.
    const sources = cells.flatMap(({ cell_type, source = "" }) =>
      cell_type === "code" ? source : [],
    );
    const added = cell.addBelow(sources);
    if (added) tell(`Added ${count(added, "cell")} below.`);
    else tell(sources.length ? "The code is already in the notebook." : "No code to keep.");
  }

  return (
    <Button
      look="quiet"
      title="Add the code that worked as cells below, without running them"
      onClick={() => session.attempt(keep(cell))}
    >
      Keep the code
    </Button>
  );
}
