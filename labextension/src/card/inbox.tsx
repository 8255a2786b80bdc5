/** A message that waits: for the run to finish, or for the user to send it. */

import { useState } from "preact/hooks";
import type { Delivery } from "../model/commands";
import type { Kept } from "../model/view";
import { useSession } from "./context";
import { Button, TextBox, useDraft } from "./controls";

export function KeptView({ id, text, waits, working }: Kept & { working: boolean }) {
  const session = useSession();
  const [editing, setEditing] = useState(false);
  const send = (delivery: Delivery) => session.send({ type: "send_message", id, delivery });
  const tag = waits === "hold" ? "Held" : "Queued";
  return (
    <div class="xa-kept xa-actions" role="group" aria-label={`${tag} message`}>
      <span class="xa-tag">{tag}</span>
      {editing ? (
        <Editor id={id} text={text} close={() => setEditing(false)} />
      ) : (
        <>
          <span class="xa-kept-text">{text}</span>
          {waits === "hold" && (
            <Button look="quiet" onClick={() => send("queue")}>
              Send
            </Button>
          )}
          {working && (
            <Button look="quiet" onClick={() => send("steer")}>
              Steer
            </Button>
          )}
          <Button look="quiet" onClick={() => setEditing(true)}>
            Edit
          </Button>
          <Button
            look="quiet"
            icon="close"
            label="Remove"
            onClick={() => session.send({ type: "remove_message", id })}
          />
        </>
      )}
    </div>
  );
}

function Editor({ id, text, close }: { id: string; text: string; close: () => void }) {
  const session = useSession();
  const draft = useDraft(text);
  async function save() {
    if (await session.send({ type: "edit_message", id, text: draft.text })) close();
  }
  return (
    <>
      <TextBox draft={draft} label="Edit message" onEnter={save} onEscape={close} />
      <Button onClick={save}>Save</Button>
      <Button look="quiet" onClick={close}>
        Cancel
      </Button>
    </>
  );
}
