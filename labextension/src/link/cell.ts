/**
 * The way to the notebook cell that a card is under.
 *
 * A widget cannot import JupyterLab. So the card raises an event, which `lab/cell.ts` answers.
 */

export interface Cell {
  readonly id: string;
  readonly notebook: string;
  readonly kernel: string | undefined;
  /** Execute the cell, and have it ask the model whatever its record holds. */
  runAnew(): Promise<void>;
  addBelow(sources: string[]): void;
}

export const WHICH_CELL = "xagent-which-cell";
export type WhichCell = CustomEvent<{ cell?: Cell }>;

/** There is none in another front end, or outside a notebook. */
export function cellAround(element: Element): Cell | undefined {
  const event: WhichCell = new CustomEvent(WHICH_CELL, { bubbles: true, detail: {} });
  element.dispatchEvent(event);
  return event.detail.cell;
}
