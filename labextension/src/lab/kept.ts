/** Adds the cells of Keep the code to a notebook, each of them only once. */

import type { INotebookModel } from "@jupyterlab/notebook";
import { newCell } from "./notebooks";

/** Computes the 64-bit FNV-1a hash. The browser's own digests need a secure context. */
function hash(text: string): string {
  let value = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text))
    value = BigInt.asUintN(64, (value ^ BigInt(byte)) * 0x100000001b3n);
  return value.toString(16);
}

/**
 * Adds the sources below the agent's cell, in their order, and returns how many were new.
 *
 * A cell's id follows from the code that it was added with. So it is recognised after the user has
 * edited or moved it, and after a reload.
 */
export function addKept(
  notebook: INotebookModel["sharedModel"],
  agentCell: string,
  sources: string[],
): number {
  const ids = notebook.cells.map(({ id }) => id);
  const before = ids.length;
  let at = ids.indexOf(agentCell);
  notebook.transact(() => {
    for (const [index, source] of sources.entries()) {
      const repeats = sources.slice(0, index).filter((earlier) => earlier === source).length;
      const id = `kept-${hash(JSON.stringify([agentCell, source, repeats]))}`;
      if (!ids.includes(id)) {
        ids.splice(at + 1, 0, id);
        notebook.insertCell(at + 1, { id, ...newCell(source) });
      }
      at = Math.max(at, ids.indexOf(id));
    }
  });
  return ids.length - before;
}
