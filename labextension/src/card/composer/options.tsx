/** Lets the user change a task's mode, model and approvals. It shows the server's values. */

import { useState } from "preact/hooks";
import type { Configure, Head, Mode } from "../../protocol/types";
import { sendEditsFirst } from "../asking/edits";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { Button, TextBox, useDraft } from "../parts/inputs";

const MODES: Record<Mode, string> = {
  auto: "Auto: chooses for each request",
  flash: "Flash: one answer, no tools",
  balanced: "Balanced: thinks and acts in turn",
  think: "Think: plans its steps first",
};

export function Options({ options, model }: Head) {
  const session = useSession();
  const draft = useDraft();
  const [, redraw] = useState({});
  async function configure(change: Omit<Configure, "type">) {
    const ready = change.approve !== "auto" || (await sendEditsFirst(session));
    const accepted = ready && (await session.send({ type: "configure", ...change }));
    if (!accepted) redraw({}); // The control must stop showing the value that was refused.
    return accepted;
  }
  const switchModel = () => draft.submit((text) => configure({ model: text.trim() }));
  return (
    <div class="xa-options" role="group" aria-label="Options">
      <span>Mode</span>
      <div class="xa-actions">
        <select
          aria-label="Mode"
          value={options.mode}
          onChange={({ currentTarget }) => void configure({ mode: currentTarget.value as Mode })}
        >
          {Object.entries(MODES).map(([mode, words]) => (
            <option value={mode}>{words}</option>
          ))}
        </select>
        <span class="xa-note">From the next turn</span>
      </div>
      <span>Model</span>
      <div class="xa-actions">
        <TextBox
          draft={draft}
          label="Model"
          placeholder={model ?? "provider:name"}
          onEnter={switchModel}
        />
        <Button disabled={draft.blank} onClick={switchModel}>
          Switch
        </Button>
      </div>
      {(session.mayAutoApprove || options.approve !== "ask") && (
        <Approvals {...options} configure={configure} />
      )}
    </div>
  );
}

type ApprovalsProps = Head["options"] & {
  configure: (change: Omit<Configure, "type">) => unknown;
};

function Approvals({ approve, allowed, configure }: ApprovalsProps) {
  const bypass = approve === "bypass";
  const takeBack = (tool: string) =>
    configure({ allowed: allowed.filter((other) => other !== tool) });
  return (
    <>
      <span>Approvals</span>
      <label class="xa-actions">
        <input
          type="checkbox"
          checked={approve !== "ask"}
          onChange={({ currentTarget }) =>
            configure({ approve: currentTarget.checked ? "auto" : "ask" })
          }
        />
        {bypass ? "Bypass" : "Auto-approve"}
        <span class="xa-note">
          {bypass ? "Almost nothing asks first" : "Run this task’s code and edits without asking"}
        </span>
      </label>
      {allowed.length > 0 && (
        <>
          <span>Allowed for this task</span>
          <div class="xa-actions">
            {allowed.map((tool) => (
              <Button label={`Ask again for ${tool}`} onClick={() => takeBack(tool)}>
                <span class="xa-tool">{tool}</span>
                <Icon name="close" />
              </Button>
            ))}
          </div>
        </>
      )}
    </>
  );
}
