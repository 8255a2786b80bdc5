/** The way to the page's typesetter, which a widget cannot import. `lab/maths.ts` answers. */

export const TYPESET = "xagent-typeset";
export type Typeset = CustomEvent<HTMLElement>;

export function typeset(element: HTMLElement): void {
  document.dispatchEvent(new CustomEvent(TYPESET, { detail: element }));
}
