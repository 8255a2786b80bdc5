/**
 * Lets a card ask things of JupyterLab. A widget cannot import JupyterLab, so the card raises DOM
 * events, which `notebook/cell-actions.ts` and `notebook/typesetter.ts` answer.
 */

export interface Cell {
  readonly id: string;
  readonly notebook: string;
  readonly kernel: string | undefined;
  /**
   * Executes the cell. With "anew" it asks the model, even if it has a record to replay. With
   * "code" it runs the recorded code on today's data, and with "answer" it then updates the answer.
   */
  runAgain(how: "anew" | "code" | "answer"): Promise<void>;
  /** Adds code cells, except those that it has added before, and returns how many it added. */
  addBelow(sources: string[]): number;
}

export const WHICH_CELL = "xagent-which-cell";
export type WhichCell = CustomEvent<{ cell?: Cell }>;

/** Returns nothing in another front end, or outside a notebook. */
export function cellAround(element: Element): Cell | undefined {
  const event: WhichCell = new CustomEvent(WHICH_CELL, { bubbles: true, detail: {} });
  element.dispatchEvent(event);
  return event.detail.cell;
}

export const TYPESET = "xagent-typeset";
export type Typeset = CustomEvent<HTMLElement>;

export function typeset(element: HTMLElement): void {
  document.dispatchEvent(new CustomEvent(TYPESET, { detail: element }));
}
