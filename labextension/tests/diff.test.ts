import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { parseDiff } from "../src/text/diff";

test("each side of a diff is numbered from its hunk's header", () => {
  deepEqual(parseDiff("@@ -7,2 +9,2 @@\n-old\n+new\n same\n@@ -40 +42 @@\n+end"), [
    { kind: "hunk", text: "@@ -7,2 +9,2 @@" },
    { kind: "removed", text: "old", before: 7 },
    { kind: "added", text: "new", after: 9 },
    { kind: "kept", text: "same", before: 8, after: 10 },
    { kind: "hunk", text: "@@ -40 +42 @@" },
    { kind: "added", text: "end", after: 42 },
  ]);
});

test("a line that is no part of a diff is kept whole, and takes no number", () => {
  deepEqual(parseDiff("\\ No newline\n+a"), [
    { kind: "hunk", text: "\\ No newline" },
    { kind: "added", text: "a", after: 1 },
  ]);
});
