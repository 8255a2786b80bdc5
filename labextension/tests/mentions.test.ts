import assert from "node:assert/strict";
import { test } from "node:test";
import { completed, mentionAt } from "../src/card/composer/mentions";

const nameIn = (text: string) => mentionAt(text, text.length)?.name;

test("a mention starts at an @ that no word runs into", () => {
  const texts = ["@", "Sum (@df.pr", 'Sum @df."unit p', "この@df", "@data/q1"];
  assert.deepEqual(texts.map(nameIn), ["", "df.pr", "df.unit p", "df", "data/q1"]);
  for (const text of ["ana@df", "josé@df", "@df ", "@df[", "`@df", '@df."a b"', "@df's"])
    assert.equal(nameIn(text), undefined, text);
});

test("a choice replaces the mention and nothing else", () => {
  const choice = { name: "df.price", text: "@df.price", kind: "column", detail: "" } as const;
  for (const text of ["Sum @df.pr by day", "Sum @df.price by day"]) {
    const mention = mentionAt(text, 10);
    assert.deepEqual(mention && completed(text, mention, choice), ["Sum @df.price by day", 13]);
  }
});
