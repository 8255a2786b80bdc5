/** Where the user writes to the agent. */

import { useRef, useState } from "preact/hooks";
import type { Delivery } from "../model/commands";
import { isActive, type Head } from "../model/view";
import { useCell, useSession } from "./context";
import { Button, moveFocusFrom, TextBox, type Draft } from "./controls";
import { Options } from "./options";

/** Without a head, the message follows up another machine's record. */
export function Composer({ head, draft }: { head: Head | null; draft: Draft }) {
  const session = useSession();
  const cell = useCell();
  const [showsOptions, setShowsOptions] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const root = useRef<HTMLDivElement>(null);
  const working = !!head && isActive(head);
  const replayed = head && session.store.row("runs", head.turn)?.replayed;
  // The server takes a message for the answer.
  const resting = head?.state === "waiting_for_user" || head?.state === "paused";
  const question = resting && head.questions.some((q) => q.id !== "model");

  function send(delivery: Delivery) {
    moveFocusFrom(root.current);
    return draft.submit(async (text) => {
      if (!head && cell && !(await session.attempt(session.adopt(cell)))) return false;
      return session.send({ type: "message", text, delivery });
    });
  }

  function attach(input: HTMLInputElement) {
    void session.attach([...(input.files ?? [])]);
    input.value = ""; // Or the same file could not be picked again.
  }

  const queues = working && !question;
  return (
    <div class="xa-composer" ref={root} hidden={session.deaf.value}>
      <div class="xa-actions">
        <TextBox
          draft={draft}
          label="Message"
          placeholder={question ? "Reply…" : working ? "Queue a message, or steer…" : "Follow up…"}
          onEnter={(event) => send(event.altKey ? "hold" : "queue")}
        />
        <span class="xa-actions xa-end">
          {!draft.blank && working && (
            <Button title="Tell the agent now, while it works" onClick={() => send("steer")}>
              Steer
            </Button>
          )}
          {!draft.blank && (
            <>
              <Button title="Keep it until you send it (Alt+Enter)" onClick={() => send("hold")}>
                Hold
              </Button>
              <Button
                look="primary"
                title={queues ? "Send it when this run has finished (Enter)" : "Send (Enter)"}
                onClick={() => send("queue")}
              >
                {queues ? "Queue" : "Send"}
              </Button>
            </>
          )}
          {draft.blank && head?.model && (
            <span class="xa-note xa-model" title={head.model}>
              {head.model}
            </span>
          )}
          {head?.options.approve === "bypass" && <span class="xa-badge xa-bypass">Bypass</span>}
          {head?.options.approve === "auto" && <span class="xa-badge">Auto-approve</span>}
          {head && !session.link.throughKernel && (
            <Button
              look="quiet"
              icon="attach"
              label="Attach files"
              onClick={() => picker.current?.click()}
            />
          )}
          {head && (
            <Button
              look="quiet"
              icon="options"
              expanded={showsOptions}
              onClick={() => setShowsOptions(!showsOptions)}
            >
              Options
            </Button>
          )}
        </span>
      </div>
      <input type="file" multiple hidden ref={picker} onChange={(e) => attach(e.currentTarget)} />
      {head && showsOptions && <Options {...head} />}
      {!replayed && head?.model?.startsWith("local:") && (
        <div class="xa-note">
          A small local model is answering. Options can choose a stronger one.
        </div>
      )}
    </div>
  );
}
