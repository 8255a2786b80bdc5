/** These commands add an agent cell, and leave it to the user to run. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { CodeCell } from "@jupyterlab/cells";
import type { IError } from "@jupyterlab/nbformat";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { newCell } from "../lab/notebooks";
import { addCommand } from "../lab/palette";

const LOAD = "%load_ext xagent_jupyter";
const LOADS = /^\s*%(re)?load_ext\s+xagent_jupyter\b/m;
const ERROR_CHARACTERS = 1000;

function insert({ content, context }: NotebookPanel, index: number, source: string) {
  context.model.sharedModel.insertCell(index, newCell(source));
  return content.widgets[index] as CodeCell;
}

/** Loads the magic now, and makes sure that an earlier cell loads it for the next Run All. */
async function load(panel: NotebookPanel, before: CodeCell): Promise<void> {
  const { content, sessionContext } = panel;
  const code = content.widgets.filter((cell) => cell instanceof CodeCell);
  const earlier = code.slice(0, code.indexOf(before));
  const loads = earlier.some(({ model }) => LOADS.test(model.sharedModel.source));
  const added = !loads && insert(panel, content.widgets.indexOf(earlier[0] ?? before), LOAD);
  await sessionContext.ready;
  if (added) await CodeCell.execute(added, sessionContext);
  // The user's own loading cell is not run, because it may do much else.
  else sessionContext.session?.kernel?.requestExecute({ code: LOAD, silent: true });
}

async function addAgentCell(panel: NotebookPanel, prompt: string): Promise<void> {
  const { content } = panel;
  const cell = insert(panel, content.activeCellIndex + 1, `%%xagent\n${prompt}`);
  load(panel, cell).catch((error: unknown) => console.warn("xagent: it was not loaded.", error));
  content.deselectAll();
  content.activeCellIndex = content.widgets.indexOf(cell);
  await content.scrollToItem(content.activeCellIndex).catch(() => undefined);
  await cell.ready;
  content.mode = "edit";
  const { editor, model } = cell;
  const end = editor?.getPositionAt(model.sharedModel.source.length);
  if (end) editor?.setCursorPosition(end);
  editor?.focus();
}

function fixPrompt({ content: { activeCell } }: NotebookPanel): string | undefined {
  const outputs = activeCell instanceof CodeCell ? activeCell.model.outputs.toJSON() : [];
  const error = outputs.findLast((output): output is IError => output.output_type === "error");
  if (!error) return undefined;
  const words = Array.from(`${error.ename}: ${error.evalue}`).slice(0, ERROR_CHARACTERS).join("");
  return `Fix the error in the cell above:\n${words}`;
}

export const insertCommands: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:insert",
  description: "Adds an agent cell, empty or about the error of the cell above.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette],
  activate({ commands, shell }, notebooks: INotebookTracker, palette: ICommandPalette | null) {
    /** `promptFor` gives nothing where the command does not apply. */
    function add(id: string, label: string, promptFor: typeof fixPrompt) {
      function prompt(): string | undefined {
        const panel = notebooks.currentWidget;
        if (!panel?.context.contentsModel?.writable || panel !== shell.currentWidget) return;
        const language = panel.context.model.defaultKernelLanguage || "python";
        return language === "python" ? promptFor(panel) : undefined;
      }
      async function run() {
        const [panel, text] = [notebooks.currentWidget, prompt()];
        if (panel && text !== undefined) await addAgentCell(panel, text);
      }
      const isEnabled = () => prompt() !== undefined;
      addCommand({ commands, palette }, { id, label, isEnabled, run });
    }
    add("xagent:new-cell", "New Agent Cell", () => "");
    add("xagent:fix-error", "Fix This Cell’s Error with the Agent", fixPrompt);
  },
};
