import { deepEqual, equal, ok } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { DAMAGED, headIn, MIME_TYPE, picturesIn, readRecord } from "../src/protocol/record";
import { view } from "./support";

test("every record in a notebook of the first release is read", () => {
  const text = readFileSync("../tests/released/format1/root/saved/analysis.ipynb", "utf8");
  const { cells } = JSON.parse(text) as { cells: { outputs?: { data?: object }[] }[] };
  const bundles = cells.flatMap(({ outputs = [] }) => outputs.map(({ data = {} }) => data));
  const cards = bundles.filter((data) => MIME_TYPE in data);
  ok(cards.length);
  for (const data of cards) ok(headIn(data));
});

test("a record from a newer release asks for an upgrade", () => {
  const problem = readRecord({ format: 99, view: view() });
  ok(typeof problem === "string" && problem.includes("Upgrade"));
});

test("a record of the wrong shape is called damaged", () => {
  const views = [null, {}, { ...view(), calls: 1 }, { ...view(), runs: [null] }];
  const records = [null, "text", { view: view() }, ...views.map((view) => ({ format: 1, view }))];
  for (const record of records) equal(readRecord(record), DAMAGED, JSON.stringify(record));
});

test("a record cannot put a path of its own into the task's URL", () => {
  deepEqual(readRecord({ format: 1, view: view() }), view());
  for (const head of [{ task_id: "../settings" }, { task_id: "" }, { first_turn: 1.5 }]) {
    equal(readRecord({ format: 1, view: view({}, head) }), DAMAGED);
  }
});

test("an output that is not a card has no head", () => {
  for (const data of [undefined, { "text/plain": "1" }]) equal(headIn(data), undefined);
});

test("plots are found in HTML that is split into lines, but only embedded ones", () => {
  const uri = "data:image/png;base64,AAAA";
  const html = [`<img id="xagent-p1" src="${uri}">\n`, '<img id="xagent-p2" src="plot.png">'];
  deepEqual(picturesIn({ "text/html": html }), [{ id: "p1", uri }]);
  deepEqual(picturesIn({}), []);
});
