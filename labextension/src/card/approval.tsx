/** The choice under a call that waits for the user. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Decision } from "../model/commands";
import type { Call } from "../model/view";
import { visible } from "../text/code";
import { useSession } from "./context";
import { Button, moveFocusFrom, TextBox, useDraft } from "./controls";

export function Approval({ call }: { call: Call }) {
  const session = useSession();
  const [doing, setDoing] = useState<"explaining" | "editing">();
  const reason = useDraft();
  const root = useRef<HTMLDivElement>(null);
  const open = session.store.head.value?.approvals ?? [];
  const all = session.store
    .children("replies", call.reply)
    .map((call) => String(call.id))
    .filter((call) => open.includes(call));
  const editable = call.editable && (call.arguments as Record<string, unknown>)[call.editable];
  const replay = call.tool === "replay";

  if (session.deaf.value) return <AtThePrompt />;

  async function decide(decision: Decision, ids = [call.id]) {
    moveFocusFrom(root.current);
    const accepted = await session.send({ type: "decide", ids, ...decision });
    if (accepted) setDoing(undefined); // The call may ask again at once.
    return accepted;
  }
  const deny = () => reason.submit((reason) => decide({ allow: false, reason }));
  function close() {
    moveFocusFrom(root.current);
    setDoing(undefined);
  }

  if (doing === "editing" && typeof editable === "string") {
    return (
      <div class="xa-editor" ref={root}>
        <Editor
          name={call.editable ?? ""}
          text={editable}
          allow={(edited) => decide({ allow: true, edited })}
          close={close}
        />
      </div>
    );
  }
  if (doing === "explaining") {
    return (
      <div class="xa-actions" ref={root}>
        <TextBox
          draft={reason}
          label="Reason"
          placeholder="What should the agent do instead?"
          onEnter={deny}
          onEscape={close}
        />
        <Button disabled={reason.blank} onClick={deny}>
          Deny
        </Button>
        <Button look="quiet" onClick={close}>
          Cancel
        </Button>
      </div>
    );
  }
  return (
    <div class="xa-actions" ref={root}>
      <Button look="primary" onClick={() => decide({ allow: true })}>
        Allow
      </Button>
      <Button onClick={() => decide({ allow: false })}>Deny</Button>
      {typeof editable === "string" && (
        <Button look="quiet" title="Change it before allowing" onClick={() => setDoing("editing")}>
          Edit
        </Button>
      )}
      {!replay && (
        <Button look="quiet" onClick={() => setDoing("explaining")}>
          Deny with a reason…
        </Button>
      )}
      {session.mayLoosen && replay && (
        <Button
          look="quiet"
          title="Allow these same actions whenever this cell is replayed on this machine"
          onClick={() => decide({ allow: true, for_task: true })}
        >
          Always allow for this cell
        </Button>
      )}
      {session.mayLoosen && !replay && call.access !== "always" && !call.guarded.length && (
        <Button
          look="quiet"
          title={`Allow this, and ${call.tool} for the rest of the task`}
          onClick={() => decide({ allow: true, for_task: true })}
        >
          Allow for this task
        </Button>
      )}
      {all.length > 1 && all[0] === call.id && (
        <span class="xa-actions xa-end">
          <span class="xa-note">{all.length} actions</span>
          <Button onClick={() => decide({ allow: true }, all)}>Allow all</Button>
          <Button onClick={() => decide({ allow: false }, all)}>Deny all</Button>
        </span>
      )}
    </div>
  );
}

export function AtThePrompt() {
  return <div class="xa-note">Answer at the kernel’s input prompt.</div>;
}

/** Why a call asks, where Auto-approve would not have spared it. */
export function Why({ access, guarded }: Call) {
  return (
    <>
      {access === "always" && (
        <div class="xa-note">This tool always asks, even with Auto-approve on.</div>
      )}
      {guarded.length > 0 && (
        <div class="xa-note">
          This asks because it reaches a path that is hidden, outside the server’s root, or holds
          settings: <span class="xa-tool">{visible(guarded.join(", "))}</span>
        </div>
      )}
    </>
  );
}

interface EditorProps {
  name: string;
  text: string;
  allow: (edited?: string) => unknown;
  close: () => void;
}

function Editor({ name, text, allow, close }: EditorProps) {
  const [draft, setDraft] = useState(text);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  // A text box turns every line end into a line feed.
  const ending = text.includes("\r\n") ? "\r\n" : "\n";
  return (
    <>
      <textarea
        ref={box}
        class="xa-text"
        aria-label={`Edit ${name}`}
        rows={Math.min(draft.split("\n").length, 24)}
        spellcheck={false}
        defaultValue={text}
        onInput={({ currentTarget }) => setDraft(currentTarget.value.replaceAll("\n", ending))}
      />
      <div class="xa-actions">
        <Button look="primary" onClick={() => allow(draft === text ? undefined : draft)}>
          {draft === text ? "Allow" : "Allow as edited"}
        </Button>
        <Button look="quiet" onClick={close}>
          Cancel
        </Button>
      </div>
    </>
  );
}
