/** The choice under a call that waits for the user. */

import { useRef, useState } from "preact/hooks";
import { useSession } from "./context";
import { Button, TextBox, useDraft } from "./controls";

export function Approval({ id, reply }: { id: string; reply: number }) {
  const session = useSession();
  const [explaining, setExplaining] = useState(false);
  const reason = useDraft();
  const root = useRef<HTMLDivElement>(null);
  const open = session.store.head.value?.approvals ?? [];
  const all = session.store
    .children("replies", reply)
    .map((call) => String(call.id))
    .filter((call) => open.includes(call));

  if (session.deaf.value) return <div class="xa-note">Answer at the kernel’s input prompt.</div>;

  function decide(ids: string[], allow: boolean, reason?: string) {
    // These buttons are about to go, and would take the keyboard's place with them.
    const step = root.current?.closest(".xa-step");
    step?.querySelector<HTMLElement>(".xa-fold")?.focus({ preventScroll: true });
    return session.send({ type: "decide", ids, allow, reason });
  }
  // The second half of a double click could land on the next approval, which nobody has read.
  const once = (ids: string[], allow: boolean) => (event: MouseEvent) =>
    event.detail < 2 && decide(ids, allow);
  const deny = () => reason.submit((text) => decide([id], false, text));

  if (explaining) {
    return (
      <div class="xa-actions" ref={root}>
        <TextBox
          draft={reason}
          label="Reason"
          placeholder="What should the agent do instead?"
          onEnter={deny}
          onEscape={() => setExplaining(false)}
        />
        <Button disabled={reason.blank} onClick={deny}>
          Deny
        </Button>
        <Button look="quiet" onClick={() => setExplaining(false)}>
          Cancel
        </Button>
      </div>
    );
  }
  return (
    <div class="xa-actions" ref={root}>
      <Button look="primary" onClick={once([id], true)}>
        Allow
      </Button>
      <Button onClick={once([id], false)}>Deny</Button>
      <Button look="quiet" onClick={() => setExplaining(true)}>
        Deny with a reason…
      </Button>
      {all.length > 1 && all[0] === id && (
        <span class="xa-actions xa-end">
          <span class="xa-note">{all.length} actions</span>
          <Button onClick={once(all, true)}>Allow all</Button>
          <Button onClick={once(all, false)}>Deny all</Button>
        </span>
      )}
    </div>
  );
}
