/** Suggests variables, columns, files and skills while the user types a mention. */

import type { ComponentChild } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, post } from "../../link/server";
import type { Head, Suggestion } from "../../protocol/types";
import type { BoxHelper } from "../parts/inputs";
import { completed, mentionAt, startingAs, type Mention } from "./mentions";

interface Skills {
  skills: { name: string; description: string }[];
}

async function fetchSkills(notebook: string | null): Promise<Suggestion[]> {
  const query = notebook ? `?notebook=${encodeURIComponent(notebook)}` : "";
  const { skills } = await get<Skills>(`skills${query}`);
  return skills.map(({ name, description }) => ({
    name,
    text: `@${name}`,
    kind: "skill",
    detail: description,
  }));
}

/** A request that fails only suggests nothing, since the user can always type on. */
function useFetched(head: Head | null, mention: Mention | null): Suggestion[] {
  const [answer, setAnswer] = useState({ to: "", suggestions: [] as Suggestion[] });
  const [skills, setSkills] = useState<Suggestion[]>([]);
  // The kernel is looked into once for each mention, and later keys wait for that.
  const refreshed = useRef<Promise<unknown> | null>(null);
  const text = mention?.text;

  useEffect(() => {
    if (!head || !text) {
      refreshed.current = null;
      setAnswer({ to: "", suggestions: [] });
      return;
    }
    let wanted = true;
    const ask = async (refresh: boolean) => {
      if (!wanted) return;
      const path = `task/${head.task_id}/suggestions`;
      const { suggestions } = await post<{ suggestions: Suggestion[] }>(path, { text, refresh });
      // eslint-disable-next-line @typescript-eslint/no-unnecessary-condition -- It has waited.
      if (wanted) setAnswer({ to: text, suggestions });
    };
    if (!refreshed.current) fetchSkills(head.notebook).then(setSkills, () => setSkills([]));
    const asked = (refreshed.current?.then(() => ask(false)) ?? ask(true)).catch(() => null);
    refreshed.current ??= asked;
    return () => void (wanted = false);
  }, [text, head?.task_id]);

  if (!mention) return [];
  // Until the answer comes, the last one is narrowed, so that no key can choose a stale line.
  const known = answer.to === text ? answer.suggestions : startingAs(mention, answer.suggestions);
  return [...known, ...startingAs(mention, skills)];
}

/** Returns what the message box needs, and the list to draw below it. */
export function useSuggestions(
  head: Head | null,
  text: string,
  type: (text: string) => void,
): [BoxHelper, ComponentChild] {
  // Each widget has its own copy of this module, so a counter would give the same id twice.
  const id = useMemo(() => `xa-${Math.random().toString(36).slice(2)}`, []);
  const box = useRef<HTMLTextAreaElement | null>(null);
  // This is null while the list is closed. Only typing opens it.
  const [caret, setCaret] = useState<number | null>(null);
  const [place, setPlace] = useState(0);
  const mention = head && caret !== null && caret <= text.length ? mentionAt(text, caret) : null;
  const suggestions = useFetched(head, mention);
  const active = Math.min(place, suggestions.length - 1);
  const open = active >= 0;

  function choose(choice: Suggestion) {
    if (!mention || !box.current) return;
    const [whole, end] = completed(text, mention, choice);
    box.current.value = whole;
    box.current.setSelectionRange(end, end);
    type(whole);
    setPlace(0);
    setCaret(choice.kind === "folder" ? end : null);
  }

  function takesKey({ key, shiftKey, altKey, ctrlKey, metaKey }: KeyboardEvent): boolean {
    const choice = suggestions[active];
    const plain = !(shiftKey || altKey || ctrlKey || metaKey);
    if (choice && plain && (key === "ArrowDown" || key === "ArrowUp")) {
      setPlace((active + (key === "ArrowUp" ? suggestions.length - 1 : 1)) % suggestions.length);
      return true;
    }
    // Enter after a name that is already whole sends the message.
    if (choice && plain && (key === "Tab" || (key === "Enter" && choice.text !== mention?.text))) {
      choose(choice);
      return true;
    }
    if (/^(Escape|Enter|Arrow|Home|End|Page)/.test(key)) setCaret(null);
    return key === "Escape" && open;
  }

  const attributes: BoxHelper["attributes"] = {
    "aria-autocomplete": head ? "list" : undefined,
    "aria-controls": open ? id : undefined,
    "aria-activedescendant": open ? `${id}-${active}` : undefined,
    onBlur: () => setCaret(null),
    onPointerDown: () => setCaret(null),
  };
  function onInput(element: HTMLTextAreaElement) {
    box.current = element;
    setCaret(element.selectionStart);
    setPlace(0);
  }
  const list = <List id={id} suggestions={suggestions} active={active} choose={choose} />;
  return [{ attributes, takesKey, onInput }, list];
}

interface ListProps {
  id: string;
  suggestions: Suggestion[];
  active: number;
  choose: (choice: Suggestion) => void;
}

function List({ id, suggestions, active, choose }: ListProps) {
  const list = useRef<HTMLUListElement>(null);
  const count = suggestions.length;
  useLayoutEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: "nearest" });
  }, [active, count]);

  return (
    <>
      <div class="xa-spoken" aria-live="polite">
        {count > 0 && `${count} suggestion${count > 1 ? "s" : ""}. Tab chooses, Escape closes.`}
      </div>
      {count > 0 && (
        <ul
          id={id}
          ref={list}
          class="xa-suggestions"
          role="listbox"
          aria-label="Suggestions"
          tabIndex={-1}
          // The focus stays in the box, also when the list is scrolled with the mouse.
          onMouseDown={(event) => event.preventDefault()}
        >
          {suggestions.map((one, index) => (
            <li
              key={`${one.kind} ${one.name}`}
              id={`${id}-${index}`}
              role="option"
              aria-selected={index === active}
              onClick={() => choose(one)}
            >
              <span class="xa-suggested">{one.name}</span>{" "}
              <span class="xa-detail">{one.detail}</span> <span>{one.kind}</span>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
