import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { formulaAt, isDisplayed, isSafe } from "../src/text/formulas";

function firstFormula(text: string): string | undefined {
  const at = text.search(/[$\\]/);
  return formulaAt(text.slice(at), text[at - 1]);
}

test("money and shell variables are not formulas", () => {
  const texts = [
    "Sales ($) and Cost ($)",
    "From $3,400 to $1,500.",
    "$5-$10",
    "US$ and CA$",
    "Rated $$ or $$$",
    "df$price + df$tax",
    "${HOME}/${USER}",
    "See \\[1\\]",
  ];
  for (const text of texts) equal(firstFormula(text), undefined, text);
});

test("a formula is taken with its delimiters, and with nothing after them", () => {
  const formulas = [
    "$x$",
    "$[0, 1)$",
    "$ \\frac{1}{2} $",
    "$$x$$",
    "\\(a, b\\)",
    "\\[e = mc^2\\]",
    "\\begin{align*}a &= 1\\end{align*}",
  ];
  for (const formula of formulas) equal(firstFormula(`So ${formula} costs $5`), formula);
});

test("a formula can touch a word as an ordinal or a power", () => {
  equal(firstFormula("The $n$th row"), "$n$");
  equal(firstFormula("In m$^2$"), "$^2$");
});

test("only double dollars, brackets and environments get lines of their own", () => {
  const formulas = ["$$x$$", "\\[x\\]", "\\begin{cases}x\\end{cases}"];
  deepEqual([...formulas, "$x$", "\\(x\\)"].filter(isDisplayed), formulas);
});

test("a formula that links, loads or defines something is not safe to typeset", () => {
  const unsafe = ["$\\href{a}{x}$", "$\\require{a}$", "$\\def\\sin{x}$", "$\\newcommand{a}{b}$"];
  deepEqual([...unsafe, "$a \\newline b$"].filter(isSafe), ["$a \\newline b$"]);
});
