/** Shows background commands. One can outlast its run, and so can its Stop button. */

import { useState } from "preact/hooks";
import type { Process } from "../../protocol/types";
import { visible } from "../../text/code";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { Button } from "../parts/inputs";
import type { Status } from "../parts/status";

export function Processes({ turn }: { turn: number }) {
  const entries = useSession().store.children("processes", turn);
  if (!entries.length) return null;
  return (
    <div class="xa-processes" role="group" aria-label="Background processes">
      {entries.map(({ key, id }) => (
        <ProcessView key={key} id={String(id)} />
      ))}
    </div>
  );
}

function status({ running, code }: Process, confirmed: boolean): Status {
  if (running && !confirmed) return ["pending", "Running when saved"];
  if (running) return ["live", "Running in the background"];
  if (code === null || code < 0) return ["stopped", "Stopped"]; // A signal ended it.
  return code ? ["failed", `Exit code ${code}`] : ["done", "Finished"];
}

function ProcessView({ id }: { id: string }) {
  const session = useSession();
  const [opened, setOpened] = useState<boolean>();
  const process = session.store.row("processes", id);
  if (!process) return null;
  const [icon, words] = status(process, session.confirmed.value);
  const open = opened ?? (process.running || icon === "failed");
  return (
    <div class="xa-process">
      <div class="xa-line">
        <button type="button" class="xa-fold" aria-expanded={open} onClick={() => setOpened(!open)}>
          <Icon name={icon} />
          <span class="xa-title xa-tool">{visible(process.command)}</span>
          <span class="xa-note">{words}</span>
          <Icon name="chevron" />
        </button>
        {icon === "live" && !session.kernelBusy.value && (
          <Button
            look="quiet"
            icon="stopped"
            onClick={() => session.send({ type: "stop_process", id })}
          >
            Stop process
          </Button>
        )}
      </div>
      {open && (
        <div class="xa-tail" tabIndex={0}>
          {process.output ? <pre>{process.output}</pre> : <pre class="xa-note">No output.</pre>}
        </div>
      )}
    </div>
  );
}
