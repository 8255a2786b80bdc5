/** Shows a queued or held message, which the user can still edit, send or remove. */

import { useRef } from "preact/hooks";
import type { Command, Delivery, InboxMessage } from "../../protocol/types";
import { useSession } from "../parts/context";
import { typed, useRescue } from "../parts/drafts";
import { Button, moveFocusFrom, TextBox, useDraft } from "../parts/inputs";

const TAGS = { hold: "Held", queue: "Queued", pause: "Next" };

interface InboxItemProps extends InboxMessage {
  steerable?: boolean;
  /** This receives an unfinished edit when its message leaves the inbox. */
  rescue: (text: string) => void;
}

export function InboxItem({ id, text, waits, steerable, rescue }: InboxItemProps) {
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
  const deliver = (delivery: Delivery) => send({ type: "send_message", id, delivery });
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
            <Button look="quiet" onClick={() => deliver("queue")}>
              Send
            </Button>
          )}
          {steerable && (
            <Button look="quiet" onClick={() => deliver("steer")}>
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
