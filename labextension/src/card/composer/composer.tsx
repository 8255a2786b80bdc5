/** Draws the box in which the user writes to the agent. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Delivery, Head } from "../../protocol/types";
import { useCell, useSession } from "../parts/context";
import { typed } from "../parts/drafts";
import { Button, moveFocusFrom, TextBox, useDraft } from "../parts/inputs";
import { Options } from "./options";
import { useSuggestions } from "./suggestions";

/** Each thing that Enter can do has a placeholder, a button name and a button title. */
const SENDING = {
  turn: ["Follow up…", "Send", "Send (Enter)"],
  queue: ["Queue a message…", "Queue", "Send it when this run has finished (Enter)"],
  pause: [
    "Start a new turn…",
    "Send as a new turn",
    "It takes over once this run has paused (Enter)",
  ],
  answer: ["Reply…", "Send answer", "Answer the agent’s question (Enter)"],
} as const;

/** The box can answer a question only if exactly one is open. This returns its id. */
function soleQuestion(head: Head | null): string | null {
  const resting = head?.state === "waiting_for_user" || head?.state === "paused";
  const [only, ...others] = resting ? head.questions.filter(({ id }) => id !== "model") : [];
  return only && !others.length ? only.id : null;
}

/** Fetches the model in the settings, which a task uses when it has none of its own. */
function useDefaultModel(wanted: boolean): [model: string | null, lookAgain: () => void] {
  const { link } = useSession();
  const [model, setModel] = useState<string | null>(null);
  function look() {
    if (wanted)
      link.settings?.().then(
        (settings) => setModel(settings.model),
        () => setModel(null),
      );
  }
  useEffect(look, [wanted]);
  return [model, look];
}

/** Without a head, the message follows up the record of another machine or notebook. */
export function Composer({ head }: { head: Head | null }) {
  const session = useSession();
  const cell = useCell();
  const [showsOptions, setShowsOptions] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const root = useRef<HTMLDivElement>(null);
  const replayed = head && session.store.row("runs", head.turn)?.replayed;

  const [fallback, lookAgain] = useDefaultModel(!head?.model);
  const model = head?.model ?? fallback;

  // A draft is an answer only if it was begun as one, and only to that question.
  const draft = useDraft(typed(session, "message"));
  const begunFor = typed(session, "message/answers");
  const meant = draft.blank ? soleQuestion(head) : begunFor.value;
  const answers = head?.questions.find(({ id }) => id === meant)?.id ?? null;
  function type(text: string) {
    begunFor.value = text.trim() ? meant : null;
    draft.set(text);
  }

  const [helper, suggestions] = useSuggestions(
    session.served.value ? head : null,
    draft.text,
    type,
  );

  async function send(delivery: Delivery) {
    moveFocusFrom(root.current);
    await draft.submit(async (text) => {
      if (!head && cell && !(await session.attempt(session.adopt(cell)))) return false;
      const accepted = await session.send({ type: "message", text, delivery, answers });
      if (accepted) begunFor.value = null;
      else typed(session, "message").value ??= text; // Adoption gave the card a new draft.
      return accepted;
    });
  }

  function attach(input: HTMLInputElement) {
    void session.attach([...(input.files ?? [])]);
    input.value = ""; // This lets the user pick the same file again.
  }

  // A new message never waits on `hold`, which only the user can choose.
  const waits = head?.message_waits;
  const [placeholder, name, title] = SENDING[answers ? "answer" : (waits ?? "turn")];
  const steers = !!head?.steerable && !answers;
  return (
    <div class="xa-composer" ref={root} hidden={session.kernelBusy.value} onFocusIn={lookAgain}>
      <div class="xa-actions">
        <TextBox
          draft={{ ...draft, set: type }}
          label="Message"
          helper={helper}
          placeholder={steers ? "Queue a message, or steer…" : placeholder}
          onEnter={(event) => send(event.altKey ? "hold" : "queue")}
        />
        <span class="xa-actions xa-end">
          {!draft.blank && steers && (
            <Button title="Tell the agent now, while it works" onClick={() => send("steer")}>
              Steer
            </Button>
          )}
          {!draft.blank && (
            <>
              <Button title="Keep it until you send it (Alt+Enter)" onClick={() => send("hold")}>
                Hold
              </Button>
              <Button look="primary" title={title} onClick={() => send("queue")}>
                {name}
              </Button>
            </>
          )}
          {model && (draft.blank || !head?.model) && (
            <span class="xa-note xa-model" title={model}>
              {model}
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
      {suggestions}
      <input type="file" multiple hidden ref={picker} onChange={(e) => attach(e.currentTarget)} />
      {meant && !answers && (
        <div class="xa-note">The question is no longer open, so this would go as a message.</div>
      )}
      {head && showsOptions && <Options {...head} />}
      {!replayed && head?.model?.startsWith("local:") && (
        <div class="xa-note">
          A small local model is answering. Options can choose a stronger one.
        </div>
      )}
    </div>
  );
}
