/** Lets the user choose the model in the settings dialog, and test the connection to it. */

import { useState } from "preact/hooks";
import { Icon } from "../card/parts/icons";
import { post } from "../link/server";

interface Trial {
  model: string;
  /** This is missing until the answer has come. */
  ok?: boolean;
  message: string;
}

interface ModelProps {
  model: string | null;
  fixed: boolean;
  set: (model: string | null) => unknown;
}

export function Model({ model, fixed, set }: ModelProps) {
  const [last, setLast] = useState<Trial>();
  const trial = last?.model === model ? last : undefined; // Another model's result would mislead.

  async function test(model: string) {
    const started = { model, message: "Testing…" };
    setLast(started);
    const result = await post<Omit<Trial, "model">>("model-test", { model }).catch(
      (error: unknown) => ({ ok: false, message: (error as Error).message }),
    );
    setLast((now) => (now === started ? { model, ...result } : now));
  }

  return (
    <fieldset>
      <legend>Model</legend>
      <div class="xa-model-row">
        <input
          type="text"
          aria-label="Model"
          placeholder="Not chosen: the first task asks"
          spellcheck={false}
          readOnly={fixed}
          defaultValue={model ?? ""}
          onInput={({ currentTarget }) => set(currentTarget.value.trim() || null)}
        />
        <button type="button" disabled={!model} onClick={() => void test(model ?? "")}>
          Test connection
        </button>
      </div>
      <p>
        {fixed
          ? "This server’s configuration sets the model."
          : "As provider:name, such as ollama:qwen3. The embedded model is “local:”."}
      </p>
      <div class="xa-trial" role="status">
        {trial && <Icon name={trial.ok === undefined ? "running" : trial.ok ? "done" : "failed"} />}
        {trial?.message}
      </div>
    </fieldset>
  );
}
