/** A message that waits: for the run to finish, or for the user to send it. */

import { useRef } from "preact/hooks";
import type { Command } from "../model/commands";
import type { Kept } from "../model/view";
import { useSession } from "./context";
import { Button, moveFocusFrom, TextBox, useDraft } from "./controls";
import { typed, useRescue } from "./drafts";

const TAGS = { hold: "Held", queue: "Queued", pause: "Next" };

interface KeptProps extends Kept {
  steerable: boolean;
  /** Takes an edit that was not finished when its message went. */
  rescue: (text: string) => void;
}

export function KeptView({ id, text, waits, steerable, rescue }: KeptProps) {
  const session = useSession();
  const edit = typed(session, `kept/${id}`);
  const editing = edit.value !== null;
  const draft = useDraft(edit);
  const root = useRef<HTMLDivElement>(null);
  useRescue(edit, rescue, text);

  function send(command: Command) {
    moveFocusFrom(root.current);
    return session.send(command);
  }
  function close() {
    moveFocusFrom(root.current);
    edit.value = null;
  }
  async function save() {
    if (await session.send({ type: "edit_message", id, text: draft.text })) close();
  }

  const tag = TAGS[waits];
  return (
    <div class="xa-kept xa-actions" role="group" aria-label={`${tag} message`} ref={root}>
      <span class="xa-tag">{tag}</span>
      {editing ? (
        <>
          <TextBox draft={draft} label="Edit message" onEnter={save} onEscape={close} />
          <Button onClick={save}>Save</Button>
          <Button look="quiet" onClick={close}>
            Cancel
          </Button>
        </>
      ) : (
        <>
          <span class="xa-kept-text">{text}</span>
          {waits === "hold" && (
            <Button
              look="quiet"
              onClick={() => send({ type: "send_message", id, delivery: "queue" })}
            >
              Send
            </Button>
          )}
          {steerable && (
            <Button
              look="quiet"
              onClick={() => send({ type: "send_message", id, delivery: "steer" })}
            >
              Steer
            </Button>
          )}
          <Button look="quiet" onClick={() => draft.set(text)}>
            Edit
          </Button>
          <Button
            look="quiet"
            icon="close"
            label="Remove"
            onClick={() => send({ type: "remove_message", id })}
          />
        </>
      )}
    </div>
  );
}
