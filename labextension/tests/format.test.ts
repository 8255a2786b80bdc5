import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import type { Options, Usage } from "../src/protocol/types";
import { allowance, count, duration, facts, spent, took } from "../src/text/format";
import { partial } from "./support";

function usage(fields: Partial<Usage>): Usage {
  return { input_tokens: 1000, output_tokens: 500, cached_tokens: 0, cost: 0, ...fields };
}

test("a count is singular only for one, and groups its thousands", () => {
  deepEqual(
    [0, 1, 1200].map((n) => count(n, "line")),
    ["0 lines", "1 line", "1,200 lines"],
  );
});

test("a duration has its two largest units, and is never negative", () => {
  deepEqual([-3, 59.9, 61, 3725].map(duration), ["0 s", "59 s", "1 min 1 s", "1 h 2 min"]);
});

test("only a short time that is over is told to a tenth of a second", () => {
  deepEqual([0.26, 12.6].map(took), ["0.3 s", "12 s"]);
});

test("a small cost is not rounded to nothing, and an unknown one says so", () => {
  const costs = [0, 0.0004, 0.0123, 1.239, null].map((cost) => spent(usage({ cost }))[1]);
  deepEqual(costs, ["$0", "<$0.001", "$0.012", "$1.24", "cost unknown"]);
});

test("the cached share is of the input tokens", () => {
  equal(spent(usage({ cached_tokens: 500 }))[0], "1.5K tokens (50% cached)");
});

test("a run that used no tokens shows no cost", () => {
  deepEqual(spent(usage({ input_tokens: 0, output_tokens: 0 })), []);
});

test("a limit's share is rounded down, and is left out when the cost is unknown", () => {
  const limits = partial<Options>({ budget: 1, max_tokens: 3000 });
  deepEqual(allowance(limits, usage({ cost: 0.999 })), [
    "99% of the budget",
    "50% of the token cap",
  ]);
  deepEqual(allowance(limits, usage({ cost: null })), ["50% of the token cap"]);
});

test("a line of facts skips empty ones, and breaks only between the others", () => {
  equal(facts("2 steps", false, "", null, "Done"), "2\u00a0steps · Done");
});
