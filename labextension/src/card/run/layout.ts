/**
 * Places the steps of a plan, and routes the edges between them.
 *
 * Each step stands one column past the last step that it needs. An edge that skips a column takes a
 * slot of its own in it, and edges bend only between columns, so none passes through a step.
 */

export const WIDTH = 168;
export const HEIGHT = 42;
const ACROSS = 32;
const DOWN = 10;

/** A slot holds a step, or lets that step's edges through a later column. `y` is its middle. */
interface Slot {
  step: number;
  height: number;
  y: number;
}

export interface Layout {
  /** This maps each step to its top left corner. */
  corners: Map<number, { x: number; y: number }>;
  /** Each edge is an SVG path. */
  edges: string[];
  width: number;
  height: number;
}

/** `needs` gives, for each step, the steps of this plan that it needs. */
export function layout(needs: Map<number, number[]>): Layout {
  const corners: Layout["corners"] = new Map();
  const edges: string[] = [];
  // Each step that has been placed has a trail, which runs to the end of the latest column.
  let trails = new Map<number, { path: string; y: number }>();
  let [width, height] = [0, 0];
  for (let x = 0; ; x += WIDTH + ACROSS) {
    const left = [...needs].filter(([step]) => !corners.has(step));
    const ready = left.filter(([, needed]) => needed.every((need) => corners.has(need)));
    if (!ready.length) return { corners, edges, width, height };
    const later = new Set(left.filter((one) => !ready.includes(one)).flatMap(([, all]) => all));
    const before = trails;
    const level = (steps: number[]) => mean(steps.map((step) => before.get(step)?.y ?? 0));
    const column = stacked([
      ...ready.map(([step, needed]) => ({ step, height: HEIGHT, y: level(needed) })),
      ...[...later]
        .filter((step) => corners.has(step))
        .map((step) => ({ step, height: 2, y: level([step]) })),
    ]);
    const reach = (from: number, y: number) =>
      `${before.get(from)?.path}C${x - ACROSS / 2} ${level([from])} ${x - ACROSS / 2} ${y} ${x} ${y}`;

    trails = new Map();
    for (const { step, y, height: own } of column) {
      if (corners.has(step)) trails.set(step, { path: `${reach(step, y)}H${x + WIDTH}`, y });
      else {
        corners.set(step, { x, y: y - HEIGHT / 2 });
        edges.push(...(needs.get(step) ?? []).map((need) => reach(need, y)));
        trails.set(step, { path: `M${x + WIDTH} ${y}`, y });
      }
      [width, height] = [x + WIDTH, Math.max(height, y + own / 2)];
    }
  }
}

/** Moves slots down only as far as needed to stop them overlapping, so that few edges cross. */
function stacked(slots: Slot[]): Slot[] {
  let top = 0;
  return slots
    .toSorted((one, other) => one.y - other.y)
    .map((slot) => {
      const y = Math.max(top + slot.height / 2, Math.round(slot.y));
      top = y + slot.height / 2 + DOWN;
      return { ...slot, y };
    });
}

function mean(numbers: number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0) / (numbers.length || 1);
}
