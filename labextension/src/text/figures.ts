/**
 * Finds an answer's figures again in its parsed Markdown, as `xagent_jupyter/sharing/cited.py` does.
 *
 * The parser does not say where in the source a piece of text was. So each figure gets a tag after
 * its first digit. The tag is itself digits, because any other character could change what is read
 * as emphasis or as a formula.
 */

import type { Figure } from "../protocol/types";

const TAG = "73019462858207";
const TAGS = new RegExp(`${TAG}(\\d{4})`, "g");

/** A figure that is not where it claims to be, as in an edited record, gets no tag. */
export function tagged(text: string, figures: Figure[]): string {
  const characters = Array.from(text); // Python counts code points.
  figures.forEach((figure, number) => {
    const own = Array.from(figure.text);
    const digit = own.findIndex((character) => /\d/.test(character));
    if (digit < 0 || own.some((character, at) => characters[figure.start + at] !== character)) {
      return;
    }
    characters[figure.start + digit] = `${own[digit]}${TAG}${String(number).padStart(4, "0")}`;
  });
  return characters.join("");
}

export const canTag = (text: string, { length }: Figure[]) =>
  length > 0 && length < 10_000 && !text.includes(TAG);

export const untagged = (text: string) => text.replace(TAGS, "");

/** Splits tagged text into its figures and the text between them. */
export function split(text: string, figures: Figure[]): (string | Figure)[] {
  const plain = untagged(text);
  const pieces: (string | Figure)[] = [];
  let done = 0;
  [...text.matchAll(TAGS)].forEach((match, before) => {
    const figure = figures[Number(match[1])];
    if (!figure) return;
    const start = match.index - before * match[0].length - figure.text.search(/\d/) - 1;
    if (start < done || !plain.startsWith(figure.text, start)) return;
    pieces.push(plain.slice(done, start), figure);
    done = start + figure.text.length;
  });
  return [...pieces, plain.slice(done)];
}
