/** Think's plan, drawn left to right: each step stands one column past the last that it needs. */

import type { Step } from "../model/view";
import { useSession } from "./context";
import { Icon } from "./icons";
import { STEP_WORDS } from "./status";

const WIDTH = 168;
const HEIGHT = 42;
const ACROSS = WIDTH + 32;
const DOWN = HEIGHT + 10;

interface Point {
  x: number;
  y: number;
}

function layout(steps: Step[]): Map<number, Point> {
  const planned = new Set(steps.map((step) => step.id));
  const points = new Map<number, Point>();
  const needs = (step: Step) => (step.node?.needs ?? []).filter((need) => planned.has(need));
  // Level with what it needs, as far as its column allows, so that few edges cross.
  const level = (step: Step) =>
    needs(step).reduce((sum, need) => sum + (points.get(need)?.y ?? 0), 0) /
    (needs(step).length || 1);
  for (let x = 0; ; x += ACROSS) {
    const column = steps
      .filter((step) => !points.has(step.id) && needs(step).every((need) => points.has(need)))
      .sort((a, b) => level(a) - level(b));
    if (!column.length) return points;
    let y = -DOWN;
    for (const step of column) points.set(step.id, { x, y: (y = Math.max(y + DOWN, level(step))) });
  }
}

function edge(from?: Point, to?: Point): string {
  if (!from || !to) return "";
  const [start, end, bend] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2, ACROSS - WIDTH];
  return `M${from.x + WIDTH} ${start}H${to.x - bend}c${bend / 2} 0 ${bend / 2} ${end - start} ${bend} ${end - start}`;
}

export function Graph({ turn }: { turn: number }) {
  const { store, opened } = useSession();
  const steps = (store.row("runs", turn)?.plan ?? []).flatMap((id) => store.row("steps", id) ?? []);
  if (!steps.length) return null;
  const points = layout(steps);
  const width = Math.max(...[...points.values()].map(({ x }) => x)) + WIDTH;
  const height = Math.max(...[...points.values()].map(({ y }) => y)) + HEIGHT;
  const edges = steps.flatMap(({ id, node }) =>
    (node?.needs ?? []).map((need) => edge(points.get(need), points.get(id))),
  );

  function open(id: number, node: Element) {
    opened.of(id).value = true;
    node.closest(".xa-card")?.querySelector<HTMLElement>(`[data-step="${id}"] .xa-fold`)?.focus();
  }

  return (
    <div class="xa-graph" role="group" aria-label="Plan">
      <svg width={width} height={height} aria-hidden>
        <path d={edges.join("")} />
      </svg>
      {steps.map(({ id, title, status }) => (
        <button
          key={id}
          type="button"
          class="xa-node"
          data-status={status}
          title={title}
          style={`left:${points.get(id)?.x ?? 0}px;top:${points.get(id)?.y ?? 0}px;width:${WIDTH}px;height:${HEIGHT}px`}
          onClick={(event) => open(id, event.currentTarget)}
        >
          <Icon name={status} label={STEP_WORDS[status]} />
          <span class="xa-number">{id}</span>
          <span class="xa-title">{title}</span>
        </button>
      ))}
    </div>
  );
}
