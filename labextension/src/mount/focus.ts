/** Restores a card's focus, selection and scrolling, which are lost when it leaves the page. */

import { OUTPUT_CLASS } from "../patches";

type Ends = [anchor: Node, offset: number, focus: Node, offset: number];

export class FocusMemory {
  private focused?: HTMLElement;
  private selected?: Ends;
  private readonly scrolled = new Map<Element, ScrollToOptions>();
  private readonly sizes = new ResizeObserver(() => (this.height = this.card.offsetHeight));
  private height = 0;
  private output?: HTMLElement | null;

  constructor(private readonly card: HTMLElement) {
    card.addEventListener("focusin", ({ target }) => (this.focused = target as HTMLElement));
    // Being taken off the page is a loss of focus too, but not one that the user chose.
    card.addEventListener("focusout", () =>
      queueMicrotask(() => {
        if (card.isConnected && !card.contains(document.activeElement)) this.focused = undefined;
      }),
    );
    const onScroll = (event: Event) => {
      const box = event.target as Element;
      if (box.isConnected) this.scrolled.set(box, { top: box.scrollTop, left: box.scrollLeft });
    };
    card.addEventListener("scroll", onScroll, true);
  }

  enter(): void {
    this.output?.style.removeProperty("min-height");
    this.output = this.card.closest<HTMLElement>(`.${OUTPUT_CLASS}`);
    this.sizes.observe(this.card);
    document.addEventListener("selectionchange", this.onSelection);
    if (document.activeElement === document.body) this.focused?.focus({ preventScroll: true });
    for (const [box, position] of this.scrolled) {
      if (box.isConnected) box.scrollTo(position);
      else this.scrolled.delete(box);
    }
    const selection = getSelection();
    if (!this.selected || !selection?.isCollapsed) return;
    try {
      selection.setBaseAndExtent(...this.selected);
    } catch {
      // The text has become shorter meanwhile.
    }
  }

  leave(): void {
    this.sizes.disconnect();
    // The output keeps its height until the card is back, or the notebook would scroll.
    this.output?.style.setProperty("min-height", `${this.height}px`);
    document.removeEventListener("selectionchange", this.onSelection);
  }

  /** Call this after a long absence, when the user has moved on. */
  forget(): void {
    this.output?.style.removeProperty("min-height");
    this.focused = this.selected = undefined;
  }

  private readonly onSelection = () => {
    const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } =
      getSelection() as Selection;
    const ours = !isCollapsed && anchorNode && focusNode && this.card.contains(anchorNode);
    this.selected = ours ? [anchorNode, anchorOffset, focusNode, focusOffset] : undefined;
  };
}
