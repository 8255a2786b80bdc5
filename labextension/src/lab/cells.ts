/** Reads and edits an open notebook, as `xagent_jupyter/tools/notebook/copies.py` asks. */

import type { ICell, ICodeCell, IOutput } from "@jupyterlab/nbformat";
import type { INotebookModel } from "@jupyterlab/notebook";
import type { Edit } from "../protocol/types";
import { newCell } from "./notebooks";

type Notebook = INotebookModel["sharedModel"];

// A socket's message has a size limit, so outputs are cut. The model is shown even less.
const OUTPUTS = 20;
const CHARACTERS = 4000;
const WHOLE_CHARACTERS = 1_500_000;

const joined = (text: unknown) =>
  Array.isArray(text) ? text.join("") : typeof text === "string" ? text : "";

function short(text: unknown, most: number): string {
  const whole = joined(text);
  return whole.length <= most ? whole : `${whole.slice(0, most / 2)}\n…\n${whole.slice(-most / 2)}`;
}

/** Without `whole`, a plot or a table is only named. */
function brief(output: IOutput, whole: boolean): object {
  const { output_type, name, text, ename, evalue, traceback, data } = output;
  const cut = (value: unknown) => short(value, whole ? WHOLE_CHARACTERS : CHARACTERS);
  if (output_type === "stream") return { output_type, name, text: cut(text) };
  if (output_type === "error") {
    const lines = Array.isArray(traceback) ? traceback.join("\n") : "";
    return { output_type, ename, evalue: cut(evalue), traceback: [short(lines, 4 * CHARACTERS)] };
  }
  const kept = Object.entries((data ?? {}) as Record<string, unknown>).map(([type, value]) => {
    if (type === "text/plain" || type === "text/markdown") return [type, cut(value)];
    if (!["text/html", "image/png", "image/jpeg"].includes(type)) return [type, ""];
    const all = joined(value);
    if (whole && all.length < WHOLE_CHARACTERS) return [type, all];
    return [type, type === "text/html" && all.includes("<table") ? "<table" : ""];
  });
  return { output_type, data: Object.fromEntries(kept) as object };
}

export function readCells(notebook: Notebook, wanted: string[] = []): object[] {
  return notebook.cells.map((shared, index) => {
    const whole = wanted.includes(shared.id) || wanted.includes(String(index + 1));
    const cell: ICell = shared.toJSON();
    const { cell_type, source, metadata, execution_count, outputs } = cell as ICodeCell;
    const code = cell.cell_type === "code" && {
      execution_count,
      outputs: outputs.slice(0, OUTPUTS).map((output) => brief(output, whole)),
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
