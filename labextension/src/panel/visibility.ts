/** Tells whether the user can see a part of the page. */

/** This is about three lines: enough for an approval's buttons, or a run's footer. */
const ENOUGH = 96;
/** This many pixels at a box's end are only padding. */
const PADDING = 8;

/** Returns the band of the window in which an element is not clipped by its ancestors. */
function frameOf(element: Element): { top: number; bottom: number } {
  let [top, bottom] = [0, innerHeight];
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    if (outer === document.body) break; // The body's overflow applies to the window.
    if (getComputedStyle(outer).overflowY === "visible") continue;
    const box = outer.getBoundingClientRect();
    [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
  }
  return { top, bottom };
}

/** A box has its buttons or its answer at its end. One that fills half the window is being read. */
export function endIsVisible(element: Element): boolean {
  const [box, frame] = [element.getBoundingClientRect(), frameOf(element)];
  const shown = Math.min(box.bottom, frame.bottom) - Math.max(box.top, frame.top);
  const hasEnd = box.bottom - PADDING <= frame.bottom;
  return shown > 0 && shown >= (hasEnd ? Math.min(box.height - PADDING, ENOUGH) : innerHeight / 2);
}
