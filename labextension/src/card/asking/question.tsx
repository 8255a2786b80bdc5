/** Asks the user a question from the agent, or which model to use for the first task. */

import { useRef } from "preact/hooks";
import type { Call, Question } from "../../protocol/types";
import { visible } from "../../text/code";
import { Markdown } from "../../text/markdown";
import { ClickGuard } from "../parts/click-guard";
import { useSession } from "../parts/context";
import { typed, useRescue } from "../parts/drafts";
import { Icon } from "../parts/icons";
import { Button, moveFocusFrom, TextBox, useDraft } from "../parts/inputs";
import { AtThePrompt } from "./approval";

export function QuestionView({
  id,
  text,
  choices,
  step,
  rescue,
}: Question & { rescue: (text: string) => void }) {
  const session = useSession();
  const box = typed(session, `answer/${id}`);
  const draft = useDraft(box);
  const sent = useRef(false);
  useRescue(box, (unsent) => sent.current || rescue(unsent));
  const asker = step ? session.store.row("steps", step) : undefined;
  const root = useRef<HTMLDivElement>(null);
  async function answer(text: string) {
    moveFocusFrom(root.current);
    sent.current = true; // The question can be gone before the server has acknowledged this.
    return (sent.current = await session.send({ type: "answer", id, text }));
  }
  const other = id === "model" ? "Or another model, as provider:name" : "Or in your own words";
  return (
    <div class="xa-asks" role="group" aria-label="Question" ref={root}>
      {asker && (
        <div class="xa-note">
          Step {asker.id} asks{asker.node && <>: {visible(asker.title)}</>}
        </div>
      )}
      <div class="xa-asked">
        <Icon name="waiting" />
        <Markdown text={text} />
      </div>
      {session.kernelBusy.value ? (
        <AtThePrompt />
      ) : (
        <>
          <ClickGuard subject={JSON.stringify(choices)}>
            <div class={choices.some((choice) => choice.detail) ? "xa-choices" : "xa-actions"}>
              {choices.map(({ value, label, detail }) => (
                <Button onClick={() => answer(value)}>
                  <span>{label}</span>
                  {detail && <span class="xa-note">{detail}</span>}
                </Button>
              ))}
            </div>
          </ClickGuard>
          <div class="xa-actions">
            <TextBox
              draft={draft}
              label="Answer"
              placeholder={choices.length ? other : "Your answer"}
              onEnter={() => draft.submit(answer)}
            />
            <Button look="primary" disabled={draft.blank} onClick={() => draft.submit(answer)}>
              Answer
            </Button>
          </div>
        </>
      )}
    </div>
  );
}

/** An answered question stays visible when its step folds. */
export function Answered({ arguments: given, title, outputs }: Call) {
  const question = (given as { question?: unknown } | null)?.question;
  return (
    <div class="xa-call" role="group" aria-label="Answered">
      <Markdown text={typeof question === "string" ? question : title} />
      <div class="xa-said">
        <span class="xa-tag">You answered</span>
        <span>{outputs.map((output) => (output.kind === "text" ? output.text : " … "))}</span>
      </div>
    </div>
  );
}
