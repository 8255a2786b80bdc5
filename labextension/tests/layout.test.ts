import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "node:test";
import { HEIGHT, layout, WIDTH } from "../src/card/run/layout";

/** The nth list has the steps that step n needs, counting from 1. */
const plan = (...needs: number[][]) => layout(new Map(needs.map((its, at) => [at + 1, its])));

test("a chain is one row, with an edge between each pair of steps", () => {
  const { corners, edges, height } = plan([], [1], [2]);
  deepEqual(
    [...corners.values()],
    [0, 200, 400].map((x) => ({ x, y: 0 })),
  );
  deepEqual([edges.length, height], [2, HEIGHT]);
});

test("a step stands one column past the last step that it needs", () => {
  const { corners } = plan([], [], [1], [2, 3]);
  deepEqual(
    [1, 2, 3, 4].map((step) => corners.get(step)?.x),
    [0, 0, 200, 400],
  );
});

test("no two steps overlap, and all are inside the picture", () => {
  const { corners, width, height } = plan([], [1], [1], [1], [2, 3], [1, 4], [5, 6, 1]);
  equal(corners.size, 7);
  for (const one of corners.values()) {
    ok(one.y >= 0 && one.y + HEIGHT <= height && one.x + WIDTH <= width);
    const near = [...corners.values()].filter(
      ({ x, y }) => x === one.x && Math.abs(y - one.y) < HEIGHT,
    );
    deepEqual(near, [one]);
  }
});

test("an edge that skips a column passes beside the step there", () => {
  const { corners, edges } = plan([], [1], [1, 2]);
  const [skipped, level] = [corners.get(2), Number(/ (\d+)H/.exec(edges.join())?.[1])];
  ok(skipped && (level < skipped.y || level > skipped.y + HEIGHT));
});

test("steps that need each other, as in a damaged record, are left out", () => {
  deepEqual([...plan([], [3], [2]).corners.keys()], [1]);
});
