import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { Approve, Settings, SettingsChange } from "../protocol/types";
import { Model } from "./model";

const PERSONAL_CHARACTERS = 8000;
const MODES: Record<Approve, [string, string]> = {
  ask: ["Ask", "Code, commands and edits wait for you."],
  auto: [
    "Auto-approve",
    "They run unasked. Always-ask tools, guarded paths and private addresses still ask.",
  ],
  bypass: ["Bypass", "Nothing asks, except the always-ask tools that are not ticked."],
};

/** Only the fields that the user touched are sent, so the rest follow the server's defaults. */
export type Changes = Partial<Pick<Settings, keyof SettingsChange>>;

interface FormProps {
  settings: Settings;
  changes: Signal<Changes>;
}

export function Form({ settings, changes }: FormProps) {
  const now = { ...settings, ...changes.value };
  const change = (part: Changes) => (changes.value = { ...changes.value, ...part });
  const loosens = now.approval_modes.includes("auto");

  function tick(tool: string, on: boolean) {
    const others = now.bypassed_tools.filter((other) => other !== tool);
    change({ bypassed_tools: on ? [...others, tool] : others });
  }
  function setFolders(text: string) {
    change({ scratch_folders: text.split("\n").flatMap((line) => line.trim() || []) });
  }

  return (
    <div class="xa-settings">
      <Model model={now.model} fixed={now.model_is_fixed} set={(model) => change({ model })} />
      <fieldset>
        <legend>Your instructions</legend>
        <textarea
          aria-label="Your instructions"
          rows={3}
          maxLength={PERSONAL_CHARACTERS}
          placeholder="Such as: Answer in German. Plot with seaborn."
          defaultValue={now.instructions}
          onInput={({ currentTarget }) => change({ instructions: currentTarget.value })}
        />
        <p>These hold in every notebook. A project’s AGENTS.md wins over them.</p>
      </fieldset>
      <fieldset>
        <legend>New tasks start in</legend>
        {now.approval_modes.map((mode) => (
          <Choice
            type="radio"
            checked={mode === now.approval_mode}
            set={() => change({ approval_mode: mode })}
            note={MODES[mode][1]}
          >
            {MODES[mode][0]}
          </Choice>
        ))}
        {!loosens && <p>This server’s operator has turned the other modes off.</p>}
      </fieldset>
      {loosens && (
        <fieldset>
          <legend>Low-risk rule</legend>
          <Choice type="checkbox" checked={now.low_risk} set={(low_risk) => change({ low_risk })}>
            In Ask, allow read-only commands and writes to scratch folders
          </Choice>
          <textarea
            aria-label="Scratch folders"
            rows={2}
            spellcheck={false}
            placeholder="Scratch folders, one to a line"
            disabled={!now.low_risk}
            defaultValue={now.scratch_folders.join("\n")}
            onInput={({ currentTarget }) => setFolders(currentTarget.value)}
          />
          <p>Relative to the server’s root. Each task also has one of its own.</p>
        </fieldset>
      )}
      {now.approval_modes.includes("bypass") && (
        <fieldset>
          <legend>Always-ask tools</legend>
          <p>
            {now.always_ask_tools.length
              ? "A ticked tool does not ask under Bypass."
              : "None is set up. SSH, GitHub writes and strict MCP servers would be here."}
          </p>
          {now.always_ask_tools.map((tool) => (
            <Choice
              type="checkbox"
              checked={now.bypassed_tools.includes(tool)}
              set={(on) => tick(tool, on)}
            >
              <code>{tool}</code>
            </Choice>
          ))}
        </fieldset>
      )}
      <p>Code that is allowed runs with your own rights.</p>
    </div>
  );
}

interface ChoiceProps {
  type: "radio" | "checkbox";
  checked: boolean;
  set: (checked: boolean) => unknown;
  note?: string;
  children: ComponentChildren;
}

function Choice({ type, checked, set, note, children }: ChoiceProps) {
  return (
    <label>
      <input
        type={type}
        name={`xa-${type}`}
        checked={checked}
        onChange={({ currentTarget }) => set(currentTarget.checked)}
      />
      <span>{children}</span>
      {note && <small>{note}</small>}
    </label>
  );
}
