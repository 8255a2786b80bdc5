/** The sidebar: the list of tasks, or the card of one that no cell shows. */

import type { CommandRegistry } from "@lumino/commands";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Icon } from "../card/icons";
import { Stage } from "../stage/stage";
import { SETTINGS } from "../settings/plugin";
import { SocketLink } from "../link/socket";
import { Session } from "../link/session";
import { nextCard } from "../model/view";
import { List } from "./list";
import type { Places } from "./places";
import type { Row, Tasks } from "../lab/tasks";

interface PanelProps {
  tasks: Tasks;
  places: Places;
  commands: CommandRegistry;
}

export function Panel({ tasks, places, commands }: PanelProps) {
  const row = tasks.row(places.opened.value ?? "");
  return (
    <>
      {/* Hidden and not removed, so that it keeps its search. */}
      <div class="xa-panel-page" hidden={!!row}>
        <div class="xa-panel-head">
          <h2>Agent tasks</h2>
          <button
            type="button"
            class="xa-panel-button"
            aria-label="Agent settings"
            title="Agent settings"
            onClick={() => void commands.execute(SETTINGS)}
          >
            <Icon name="options" />
          </button>
        </div>
        <List tasks={tasks} go={(row) => places.goTo(row)} />
      </div>
      {row && (
        <Opened
          key={row.task_id}
          row={row}
          elsewhere={places.elsewhere.value}
          back={() => places.showList()}
        />
      )}
    </>
  );
}

function Opened({ row, elsewhere, back }: { row: Row; elsewhere: boolean; back: () => void }) {
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => button.current?.focus(), []); // What had the focus has just been hidden.
  return (
    <div class="xa-panel-page">
      <div class="xa-panel-head">
        <button type="button" class="xa-panel-button xa-back" ref={button} onClick={back}>
          <Icon name="chevron" />
          All tasks
        </button>
        <small title={row.notebook ?? undefined}>{row.notebook}</small>
      </div>
      {elsewhere && <p>Its notebook is open in another tab, so the card is shown here.</p>}
      <div class="xa-panel-body xa-opened">
        <div>
          <Cards id={row.task_id} firstTurn={1} />
        </div>
      </div>
    </div>
  );
}

/** A card has the turns of one cell, so a task that later cells continued has several. */
function Cards({ id, firstTurn }: { id: string; firstTurn: number }) {
  const session = useMemo(() => new Session(new SocketLink(id, firstTurn)), []);
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => host.current?.append(new Stage(session).slot()), []);
  const { head, runs } = session.store;
  return (
    <>
      <div ref={host} />
      {head.value?.continued && <Cards id={id} firstTurn={nextCard(head.value, runs)} />}
    </>
  );
}
