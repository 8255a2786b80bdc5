/** Lets the user allow, edit or deny a call that waits for approval. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Call, Decide } from "../../protocol/types";
import { visible } from "../../text/code";
import { ClickGuard } from "../parts/click-guard";
import { useSession } from "../parts/context";
import { typed } from "../parts/drafts";
import { Button, moveFocusFrom, TextBox, useDraft } from "../parts/inputs";
import { allowAsShown, editableText, editOf, isGuarded, sendEditsFirst } from "./edits";

export function Approval({ call }: { call: Call }) {
  if (useSession().kernelBusy.value) return <AtThePrompt />;
  return (
    <ClickGuard subject={JSON.stringify(call.shown)}>
      <Choice call={call} />
    </ClickGuard>
  );
}

function Choice({ call }: { call: Call }) {
  const session = useSession();
  const reason = useDraft(typed(session, `reason/${call.id}`));
  const [explaining, setExplaining] = useState(!reason.blank);
  const root = useRef<HTMLDivElement>(null);
  const open = session.store.head.value?.approvals ?? [];
  const all = session.store
    .children("replies", call.reply)
    .map((call) => String(call.id))
    .filter((call) => open.includes(call));
  const editable = editableText(call);
  const edit = editOf(session, call);
  const replay = call.tool === "replay";

  async function decide(decision: Omit<Decide, "type" | "ids">, ids = [call.id]) {
    moveFocusFrom(root.current);
    if (decision.for_task && !(await sendEditsFirst(session, call.tool))) return false;
    return session.send({ type: "decide", ids, ...decision });
  }
  const deny = () => reason.submit((reason) => decide({ allow: false, reason }));
  function close() {
    moveFocusFrom(root.current);
    setExplaining(false);
    reason.set("");
    edit.value = null;
  }
  function allowEdit() {
    moveFocusFrom(root.current);
    return allowAsShown(session, call);
  }

  if (edit.value !== null && editable !== undefined) {
    return (
      <div class="xa-editor" ref={root}>
        <Editor call={call} text={editable} allow={allowEdit} close={close} />
      </div>
    );
  }
  if (explaining) {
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
      {editable !== undefined && (
        <Button
          look="quiet"
          title="Change it before allowing"
          onClick={() => (edit.value = editable)}
        >
          Edit
        </Button>
      )}
      {!replay && (
        <Button look="quiet" onClick={() => setExplaining(true)}>
          Deny with a reason…
        </Button>
      )}
      {session.mayAutoApprove && replay && (
        <Button
          look="quiet"
          title="Allow these same actions whenever this cell is replayed on this machine"
          onClick={() => decide({ allow: true, for_task: true })}
        >
          Always allow for this cell
        </Button>
      )}
      {session.mayAutoApprove && !replay && call.access !== "always" && !isGuarded(call) && (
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

/** Explains why a call asks for approval even when Auto-approve is on. */
export function Why({ access, guarded, cautions = [] }: Call) {
  return (
    <>
      {access === "always" && (
        <div class="xa-note">This tool always asks, even with Auto-approve on.</div>
      )}
      {guarded.length > 0 && (
        <div class="xa-note">
          This asks because it reaches a path that is hidden, outside the server’s root, or holds
          settings or credentials: <span class="xa-tool">{visible(guarded.join(", "))}</span>
        </div>
      )}
      {cautions.length > 0 && (
        <div class="xa-note">This asks because {visible(cautions.join(", and "))}.</div>
      )}
    </>
  );
}

interface EditorProps {
  call: Call;
  text: string;
  allow: () => unknown;
  close: () => void;
}

function Editor({ call, text, allow, close }: EditorProps) {
  const edit = editOf(useSession(), call);
  const draft = edit.value ?? text;
  const [first] = useState(draft);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  // A text box turns every line end into a line feed.
  const ending = text.includes("\r\n") ? "\r\n" : "\n";
  return (
    <>
      <textarea
        ref={box}
        class="xa-text"
        aria-label={`Edit ${call.editable ?? ""}`}
        rows={Math.min(draft.split("\n").length, 24)}
        spellcheck={false}
        defaultValue={first}
        onInput={({ currentTarget }) => (edit.value = currentTarget.value.replaceAll("\n", ending))}
      />
      <div class="xa-actions">
        <Button look="primary" onClick={allow}>
          {draft === text ? "Allow" : "Allow as edited"}
        </Button>
        <Button look="quiet" onClick={close}>
          Cancel
        </Button>
      </div>
    </>
  );
}
