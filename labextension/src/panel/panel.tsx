/** Draws the sidebar: the list of tasks, or the card of one that no cell shows. */

import type { CommandRegistry } from "@lumino/commands";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { Icon } from "../card/parts/icons";
import type { Tasks } from "../lab/tasks";
import { Session } from "../link/session";
import { SocketLink } from "../link/socket";
import { Mount } from "../mount/mount";
import type { TaskRow } from "../protocol/types";
import { nextCard } from "../protocol/view";
import { SETTINGS } from "../settings/plugin";
import { List } from "./list";
import type { Navigation } from "./navigation";

interface PanelProps {
  tasks: Tasks;
  navigation: Navigation;
  commands: CommandRegistry;
}

export function Panel({ tasks, navigation, commands }: PanelProps) {
  const row = tasks.row(navigation.opened.value ?? "");
  return (
    <>
      {/* The list is hidden and not removed, so that it keeps its search. */}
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
        <List tasks={tasks} go={(row) => navigation.goTo(row)} />
      </div>
      {row && (
        <Opened
          key={row.task_id}
          row={row}
          elsewhere={navigation.elsewhere.value}
          back={() => navigation.showList()}
        />
      )}
    </>
  );
}

function Opened({ row, elsewhere, back }: { row: TaskRow; elsewhere: boolean; back: () => void }) {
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
  useLayoutEffect(() => host.current?.append(new Mount(session).slot()), []);
  const { head, runs } = session.store;
  return (
    <>
      <div ref={host} />
      {head.value?.continued && <Cards id={id} firstTurn={nextCard(head.value, runs)} />}
    </>
  );
}
