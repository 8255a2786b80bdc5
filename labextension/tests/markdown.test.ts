import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { isValidElement, toChildArray, type ComponentChildren } from "preact";
import { drawMarkdown } from "../src/text/markdown";
import { Maths } from "../src/text/maths";

interface Props {
  children?: ComponentChildren;
  text?: string;
  source?: string;
}

/** Writes elements as `tag(children)`, so that they cannot be mistaken for text that has tags. */
function outline(children: ComponentChildren): string {
  const parts = toChildArray(children).map((child) => {
    if (!isValidElement(child)) return String(child);
    const { children, text, source } = child.props as Props;
    if (typeof child.type === "string") return `${child.type}(${outline(children)})`;
    return child.type === Maths ? `maths(${source})` : text;
  });
  return parts.join("");
}

const drawn = (text: string) => outline(drawMarkdown(text));

test("raw HTML is shown as text, except for a line break", () => {
  equal(drawn("a <b>c</b><br>d"), "p(a <b>c</b>br()d)");
});

test("only web and mail addresses become links", () => {
  const links = ["[x](https://example.org)", "[x](javascript:void)", "[x](/api/kernels)"];
  deepEqual(links.map(drawn), ["p(a(x))", "p(x)", "p(x)"]);
});

test("an image becomes a link, so that the page fetches nothing", () => {
  equal(drawn("![plot](https://example.org/a.png)"), "p(a([image: plot]))");
});

test("headings rank below the notebook's own", () => {
  equal(drawn("# a\n##### b"), "h3(a)h6(b)");
});

test("single tildes are kept, and double ones strike out", () => {
  equal(drawn("5~10 or 20~30, ~~40~~"), "p(5~10 or 20~30, del(40))");
});

test("Markdown's marks inside a formula are left to the formula", () => {
  equal(drawn("So $a_1 * b_2 * c$ holds"), "p(So maths($a_1 * b_2 * c$) holds)");
  equal(drawn("$$\nx\n- 1\n$$"), "maths($$\nx\n- 1\n$$)");
});
