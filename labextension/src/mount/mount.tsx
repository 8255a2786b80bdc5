/**
 * Puts a task's card on the page, and keeps it through being drawn again.
 *
 * A front end replaces an output whenever it is updated, often without a word to what was there.
 * So a host is given an empty slot, which reports when it enters and leaves the page, and the
 * card itself moves from one slot to the next with all that the user opened and typed in it.
 */

import { signal, type Signal } from "@preact/signals";
import { render } from "preact";
import { Card } from "../card/card";
import { CellContext, SessionContext } from "../card/parts/context";
import { cellAround, type Cell } from "../link/frontend";
import type { Session } from "../link/session";
import { FocusMemory } from "./focus";
import { addStylesheet } from "./stylesheet";

const SLOT = "xagent-slot";
/** A card that is off the page for this long gives up its connection and the focus. */
const GRACE_MS = 1000;

/** Every widget loads its own copy of this module, and the first one does this for all. */
function preparePage(): void {
  if (customElements.get(SLOT)) return;
  addStylesheet();
  customElements.define(
    SLOT,
    class extends HTMLElement {
      connectedCallback() {
        this.dispatchEvent(new Event("entered"));
      }
      disconnectedCallback() {
        this.dispatchEvent(new Event("left"));
      }
    },
  );
}

/** Makes a line of text to show in place of a card. */
export function message(text: string): HTMLElement {
  preparePage();
  const className = "xa-card xa-message";
  return Object.assign(document.createElement("div"), { className, textContent: text });
}

interface Drawn {
  card: HTMLElement;
  cell: Signal<Cell | undefined>;
  focus: FocusMemory;
}

export class Mount {
  private readonly spare: Drawn[] = [];
  private showing = 0;
  private grace?: number;

  constructor(private readonly session: Session) {
    preparePage();
  }

  slot(): HTMLElement {
    const slot = document.createElement(SLOT);
    let drawn: Drawn;
    slot.addEventListener("entered", () => {
      clearTimeout(this.grace);
      this.showing += 1;
      this.session.open();
      drawn = this.spare.pop() ?? this.draw();
      drawn.cell.value = cellAround(slot);
      slot.replaceChildren(drawn.card);
      drawn.focus.enter();
    });
    slot.addEventListener("left", () => {
      drawn.focus.leave();
      this.spare.push(drawn);
      this.showing -= 1;
      if (!this.showing) this.grace = setTimeout(() => this.rest(), GRACE_MS);
    });
    return slot;
  }

  private draw(): Drawn {
    const card = document.createElement("div");
    const cell = signal<Cell>();
    render(
      <CellContext.Provider value={cell}>
        <SessionContext.Provider value={this.session}>
          <Card />
        </SessionContext.Provider>
      </CellContext.Provider>,
      card,
    );
    return { card, cell, focus: new FocusMemory(card) };
  }

  private rest(): void {
    for (const { focus } of this.spare) focus.forget();
    this.session.close();
  }
}
