/** A question from the agent, or the first choice of a model. */

import { useRef } from "preact/hooks";
import type { Question } from "../model/view";
import { Markdown } from "../text/markdown";
import { AtThePrompt } from "./approval";
import { useSession } from "./context";
import { Button, moveFocusFrom, TextBox, useDraft } from "./controls";
import { Icon } from "./icons";

export function QuestionView({ id, text, choices }: Question) {
  const session = useSession();
  const draft = useDraft();
  const root = useRef<HTMLDivElement>(null);
  function answer(text: string) {
    moveFocusFrom(root.current);
    return session.send({ type: "answer", id, text });
  }
  const other = id === "model" ? "Or another model, as provider:name" : "Or in your own words";
  return (
    <div class="xa-asks" role="group" aria-label="Question" ref={root}>
      <div class="xa-asked">
        <Icon name="waiting" />
        <Markdown text={text} />
      </div>
      {session.deaf.value ? (
        <AtThePrompt />
      ) : (
        <>
          <div class={choices.some((choice) => choice.detail) ? "xa-choices" : "xa-actions"}>
            {choices.map(({ value, label, detail }) => (
              <Button onClick={() => answer(value)}>
                <span>{label}</span>
                {detail && <span class="xa-note">{detail}</span>}
              </Button>
            ))}
          </div>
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
