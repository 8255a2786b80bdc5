/** Reads and edits an open notebook, as `xagent_jupyter/tools/notebook/copies.py` asks. */

import type { ICell, ICodeCell, IOutput } from "@jupyterlab/nbformat";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { Edit } from "../protocol/types";
import { newCell } from "./notebooks";

type Notebook = INotebookModel["sharedModel"];

// A socket's message has a size limit, so outputs are cut. The model is shown even less.
const OUTPUTS = 20;
const CHARACTERS = 4000;

function short(text: unknown): string {
  const whole = Array.isArray(text) ? text.join("") : typeof text === "string" ? text : "";
  if (whole.length <= CHARACTERS) return whole;
  return `${whole.slice(0, CHARACTERS / 2)}\n…\n${whole.slice(-CHARACTERS / 2)}`;
}

function brief(output: IOutput): object {
  const { output_type, name, text, ename, evalue, data } = output;
  if (output_type === "stream") return { output_type, name, text: short(text) };
  if (output_type === "error") {
    return { output_type, ename, evalue: short(evalue) };
  }
  const types = Object.entries((data ?? {}) as Record<string, unknown>);
  const kept = types.map(([type, value]) => [type, type === "text/plain" ? short(value) : ""]);
  return { output_type, data: Object.fromEntries(kept) as object };
}

export function readCells(notebook: Notebook): object[] {
  return notebook.cells.map((shared) => {
    const cell: ICell = shared.toJSON();
    const { cell_type, source, metadata, execution_count, outputs } = cell as ICodeCell;
    const code = cell.cell_type === "code" && {
      execution_count,
      outputs: outputs.slice(0, OUTPUTS).map(brief),
    };
    return { id: shared.id, cell_type, source, metadata, ...code };
  });
}

function expectedAt({ cells }: Notebook, { operation, index }: Edit): string[] {
  const cell = cells[operation === "insert" ? index - 1 : index];
  if (!cell) return [];
  return operation === "insert" ? [cell.id] : [cell.id, cell.source];
}

/** The check and the change happen in one go, so no keystroke can come between them. */
export function editCells(notebook: Notebook, edit: Edit): void {
  if (JSON.stringify(expectedAt(notebook, edit)) !== JSON.stringify(edit.expected)) {
    throw new Error("The notebook has just changed, so nothing was edited. Read it again.");
  }
  const { operation, index } = edit;
  const cell = edit.cell as { cell_type: string; source: string };
  if (operation === "insert")
    notebook.insertCell(index, { ...cell, ...newCell(cell.source, cell.cell_type) });
  else if (operation === "replace") notebook.getCell(index).setSource(cell.source);
  else notebook.deleteCell(index);
}
