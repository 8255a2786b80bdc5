/** Finds the mention that is being typed, and puts a suggestion in its place. */

import type { Suggestion } from "../../protocol/types";

/** `xagent_jupyter/protocol/mentions.py` has the same rule for where a mention starts. */
const UNSPACED = String.raw`\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af`;
const START = String.raw`(?<!(?![${UNSPACED}])[\p{L}\p{N}_@\x60/\\.+-])@`;
const BARE = String.raw`[\p{L}\p{N}_./~-]`;
const UNFINISHED = new RegExp(`${START}(${BARE}*)(?:(?<=[@.])("[^"\\n]*|'[^'\\n]*))?$`, "u");
const LONGEST = 300;

export interface Mention {
  start: number;
  /** This is what has been typed up to the caret, such as `@df."unit p`. */
  text: string;
  /** This is the same without its `@` and its quote. */
  name: string;
}

export function mentionAt(text: string, caret: number): Mention | null {
  const match = UNFINISHED.exec(text.slice(Math.max(caret - LONGEST, 0), caret));
  if (!match) return null;
  const [typed, bare = "", quoted = ""] = match;
  return { start: caret - typed.length, text: typed, name: bare + quoted.slice(1) };
}

/** The text with the mention completed, and where the caret then belongs. */
export function completed(text: string, mention: Mention, choice: Suggestion): [string, number] {
  const before = text.slice(0, mention.start) + choice.text;
  let after = text.slice(mention.start + mention.text.length);
  // If the caret was inside a name that is now whole, its end must not be there twice.
  const rest = /^[\p{L}\p{N}_]*["']?/u.exec(after)?.[0] ?? "";
  if (choice.text.endsWith(rest)) after = after.slice(rest.length);
  return [before + after, before.length];
}

export function startingAs(mention: Mention, suggestions: Suggestion[]): Suggestion[] {
  const typed = mention.name.toLowerCase();
  return suggestions.filter(({ name }) => name.toLowerCase().startsWith(typed));
}
