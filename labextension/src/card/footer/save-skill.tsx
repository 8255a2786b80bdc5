/** Asks for a name and a description, and saves a cell's request and code as a skill. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { getRecord, post, Refused } from "../../link/server";
import type { Session } from "../../link/session";
import type { Head, Run } from "../../protocol/types";
import { useCell, useSession } from "../parts/context";
import { Button } from "../parts/inputs";

const NAME_CHARACTERS = 64;
const DESCRIPTION_CHARACTERS = 1024;
const TAKEN = 409;

export function canBeSkill(session: Session, run: Run): boolean {
  const { store } = session;
  const runs = store.runs.map(({ id }) => store.row("runs", id));
  const worked = runs.some((each) => !!each?.summary.steps && !each.undone);
  return run.outcome === "completed" && worked && (session.served.value || !!session.saved);
}

/** The format allows only lower-case letters and digits, with single hyphens between them. */
function asName(text: string): string {
  const plain = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const words = plain.match(/[a-z0-9]+/g) ?? [];
  return words.join("-").slice(0, NAME_CHARACTERS).replace(/-$/, "");
}

export function SaveSkill({ close }: { close: (news: string) => void }) {
  const session = useSession();
  const cell = useCell();
  const { store } = session;
  const request = store.row("runs", store.runs[0]?.id ?? 0)?.prompt.trim() ?? "";
  const [skill, setSkill] = useState({
    name: asName(request.split(/\s+/, 4).join(" ")),
    description: request.replace(/\s+/g, " ").slice(0, DESCRIPTION_CHARACTERS),
    personal: false,
  });
  const [refusal, setRefusal] = useState<Error>();
  const [busy, setBusy] = useState(false);
  const nameBox = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    nameBox.current?.focus();
    nameBox.current?.select();
  }, []);

  const taken = refusal instanceof Refused && refusal.status === TAKEN;
  function change(part: Partial<typeof skill>) {
    setSkill({ ...skill, ...part });
    setRefusal(undefined);
  }

  async function save(overwrite: boolean) {
    const head = store.head.value as Head;
    const name = asName(skill.name);
    setSkill({ ...skill, name });
    setBusy(true);
    try {
      const data = session.confirmed.value ? await getRecord(head) : session.saved?.();
      const notebook = cell?.notebook ?? head.notebook;
      const body = { ...skill, name, data, notebook, overwrite };
      const { path } = await post<{ path: string }>("skills", body);
      close(`Saved as ${path}. To use it, write @${name} in a request.`);
    } catch (error) {
      setRefusal(error as Error);
      setBusy(false);
    }
  }

  return (
    <div class="xa-drawer" role="group" aria-label="Save as a skill">
      <strong>Save the request and the code that worked as a skill</strong>
      <label class="xa-skill-field">
        Name
        <input
          ref={nameBox}
          value={skill.name}
          maxLength={NAME_CHARACTERS}
          spellcheck={false}
          onInput={({ currentTarget }) => change({ name: currentTarget.value })}
          // Enter never replaces a skill, however often it is pressed.
          onKeyDown={({ key, isComposing }) =>
            key === "Enter" && !isComposing && !busy && void save(false)
          }
        />
      </label>
      <label class="xa-skill-field">
        Description
        <textarea
          rows={2}
          value={skill.description}
          maxLength={DESCRIPTION_CHARACTERS}
          placeholder="What it does, and when the agent should use it"
          onInput={({ currentTarget }) => change({ description: currentTarget.value })}
        />
      </label>
      <div class="xa-skill-field">
        <label class="xa-line xa-note">
          <input
            type="checkbox"
            checked={skill.personal}
            onChange={({ currentTarget }) => change({ personal: currentTarget.checked })}
          />
          For all my projects, and not shared with this one
        </label>
      </div>
      {refusal && (
        <div class="xa-problem" role="alert">
          {refusal.message}
        </div>
      )}
      <div class="xa-actions">
        <Button look="primary" disabled={busy || taken} onClick={() => save(false)}>
          Save
        </Button>
        <Button look="quiet" onClick={() => close("")}>
          Cancel
        </Button>
        {taken && (
          <Button disabled={busy} onClick={() => save(true)}>
            Replace it
          </Button>
        )}
      </div>
    </div>
  );
}
