/** Draws the plan of a run in Think mode, from left to right. */

import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { planOf, STEP_WORDS } from "../parts/status";
import { HEIGHT, layout, WIDTH } from "./layout";

export function Graph({ turn }: { turn: number }) {
  const { store, opened } = useSession();
  const run = store.row("runs", turn);
  const steps = run ? planOf(run, (id) => store.row("steps", id)) : [];
  if (!steps.length) return null;
  const planned = (need: number) => steps.some(({ id }) => id === need);
  const { corners, edges, width, height } = layout(
    new Map(steps.map(({ id, node }) => [id, node?.needs.filter(planned) ?? []])),
  );

  function open(id: number, node: Element) {
    opened.of(id).value = true;
    node.closest(".xa-card")?.querySelector<HTMLElement>(`[data-step="${id}"] .xa-fold`)?.focus();
  }

  return (
    <div class="xa-graph" role="group" aria-label="Plan">
      <svg width={width} height={height} aria-hidden>
        {edges.map((edge) => (
          <path d={edge} />
        ))}
      </svg>
      {steps.map(({ id, title, status }) => (
        <button
          key={id}
          type="button"
          class="xa-node"
          data-status={status}
          title={title}
          style={`left:${corners.get(id)?.x ?? 0}px;top:${corners.get(id)?.y ?? 0}px;width:${WIDTH}px;height:${HEIGHT}px`}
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
