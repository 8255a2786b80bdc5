import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { isValidElement, toChildArray } from "preact";
import { visible } from "../src/text/code";

const marks = (text: string) =>
  toChildArray(visible(text)).flatMap((part) =>
    isValidElement(part) ? [part.props.children] : [],
  );

test("a character that is blank or reorders text is shown as its code point", () => {
  deepEqual(marks("a\u202eb\u200b\u00a0\r\u{e0041}"), [
    "U+202E",
    "U+200B",
    "U+00A0",
    "U+000D",
    "U+E0041",
  ]);
});

test("spaces, tabs, line feeds and letters of any script are left alone", () => {
  deepEqual(marks("a b\t\né 売上"), []);
});
