/** Says what undoing a run would put back and what it cannot, and then does it. */

import { useState } from "preact/hooks";
import { post } from "../../link/server";
import type {
  UndoChange,
  UndoItem as Item,
  UndoOffer,
  UndoResult as Result,
} from "../../protocol/types";
import { visible } from "../../text/code";
import { useSession } from "../parts/context";
import { Fetched } from "../parts/fetched";
import { Button } from "../parts/inputs";

export function Undo({ turn, close }: { turn: number; close: (news: string) => void }) {
  const session = useSession();
  const path = `task/${session.store.head.peek()?.task_id ?? ""}/undo`;
  const [ticked, setTicked] = useState<Item[]>([]);
  const [busy, setBusy] = useState(false);

  const toggle = (item: Item) =>
    setTicked(ticked.includes(item) ? ticked.filter((other) => other !== item) : [...ticked, item]);
  const applies = (item: UndoChange) => !item.changed_since || ticked.includes(item);

  async function confirm(offered: UndoChange[]) {
    const overwrite = ticked.map(({ kind, name }) => ({ kind, name }));
    setBusy(true);
    const undoing = post<Result>(path, { turn, overwrite });
    await session.attempt(undoing.then((result) => close(report(result, offered))));
    setBusy(false);
  }

  return (
    <Fetched<UndoOffer> path={`${path}?turn=${turn}`}>
      {({ restores, cannot }) => (
        <div class="xa-drawer" role="group" aria-label="Undo">
          <strong>{restores.length ? "Undo this run?" : "There is nothing to put back."}</strong>
          {restores.map((item) => (
            <div class="xa-actions">
              <span class={applies(item) ? undefined : "xa-left"}>
                {item.action === "remove" ? "Remove" : "Restore"} the {item.kind}{" "}
                <span class="xa-tool">{visible(item.name)}</span>
              </span>
              {item.changed_since && (
                <label class="xa-line xa-note xa-overwrite">
                  <input type="checkbox" checked={applies(item)} onChange={() => toggle(item)} />
                  changed since; overwrite
                </label>
              )}
            </div>
          ))}
          {cannot.length > 0 && <strong>Cannot be undone</strong>}
          {cannot.map(({ name, reason }) => (
            <div>
              <span class="xa-tool">{visible(name)}</span> <span class="xa-note">· {reason}</span>
            </div>
          ))}
          <div class="xa-actions">
            <Button
              look="primary"
              disabled={busy || !restores.some(applies)}
              onClick={() => confirm(restores)}
            >
              Undo
            </Button>
            <Button look="quiet" onClick={() => close("")}>
              Cancel
            </Button>
          </div>
        </div>
      )}
    </Fetched>
  );
}

function report({ restored, skipped }: Result, offered: UndoChange[]): string {
  const removed = (item: Item) =>
    offered.some(
      ({ kind, name, action }) => kind === item.kind && name === item.name && action === "remove",
    );
  const lists = {
    Restored: restored.filter((item) => !removed(item)),
    Removed: restored.filter(removed),
    "Left alone": skipped,
  };
  const lines = Object.entries(lists).flatMap(([verb, items]) =>
    items.length ? `${verb}: ${items.map(({ name }) => name).join(", ")}.` : [],
  );
  return lines.join(" ") || "There was nothing left to put back.";
}
