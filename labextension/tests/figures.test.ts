import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import type { Figure } from "../src/protocol/types";
import { split, tagged, untagged } from "../src/text/figures";

const figure = (start: number, text: string): Figure => ({ start, text, source: null });

test("figures are found again by positions that count code points", () => {
  const figures = [figure(2, "-1,200"), figure(13, "5%")];
  const pieces = split(tagged("😀 -1,200 and 5% of 5%", figures), figures);
  deepEqual(pieces, ["😀 ", figures[0], " and ", figures[1], " of 5%"]);
});

test("a figure that is not where it claims to be changes nothing", () => {
  const figures = [figure(0, "99"), figure(50, "1"), figure(0, "It")];
  equal(tagged("It is 12.", figures), "It is 12.");
});

test("a figure that Markdown has cut in two stays as text", () => {
  const figures = [figure(0, "12 million")];
  const text = tagged("12 million", figures);
  deepEqual(split(text.replace(" million", ""), figures), ["12"]);
  equal(untagged(text), "12 million");
});
