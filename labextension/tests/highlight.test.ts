import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { highlight } from "../src/text/highlight";

const coloured = (source: string, language: string) =>
  highlight(source, language).flatMap(({ kind, text }) => (kind ? `${kind} ${text}` : []));

test("the pieces add up to the text, however broken its syntax is", () => {
  const source = `x = """open \\\n'a # $(rm "b\n@@ -1\n+{"k": 0x1f}\\`;
  for (const language of ["python", "bash", "json", "diff", "constructor"]) {
    equal(
      highlight(source, language)
        .map(({ text }) => text)
        .join(""),
      source,
      language,
    );
  }
});

test("a hash inside a Python string does not start a comment", () => {
  deepEqual(coloured("if '#' # why", "python"), ["keyword if", "string '#'", "comment # why"]);
});

test("a hash inside a shell word does not make the next command look like a comment", () => {
  deepEqual(coloured("echo a#b; ls", "bash"), ["operator ;"]);
});
