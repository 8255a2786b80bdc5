/** Keeps a prompt from being coloured as Python. */

import { Prec, type EditorState } from "@codemirror/state";
import { Decoration, EditorView, type DecorationSet } from "@codemirror/view";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { CodeCellModel } from "@jupyterlab/cells";
import { EditorExtensionRegistry, IEditorExtensionRegistry } from "@jupyterlab/codemirror";
import { addStylesheet } from "../mount/stylesheet";

const MAGIC = Decoration.mark({ class: "xa-magic" });
const PROSE = Decoration.mark({ class: "xa-prose" });

// These options are those of `xagent_jupyter/kernel/magic/options.py`.
const OPTION = String.raw`--(?:mode|approve|model|attach|budget|max-tokens|out)[ \t]+(?:"[^"\n]*"|'[^'\n]*'|\S+)|--\S*`;
/** `%xagent` with no more than options on the first line takes the whole cell too. */
const CELL = new RegExp(
  String.raw`^(\s*)(%%xagent(?!\S)|%xagent(?=(?:[ \t]+(?:${OPTION}))*[ \t]*\n))(.*)`,
  "s",
);
const LINE = /^([ \t]*(?:[\w, ]+=[ \t]*)?)(%xagent)(?!\S)(.*)/gm;

function decorate({ doc }: EditorState): DecorationSet {
  const source = doc.toString();
  const cell = CELL.exec(source);
  const ranges = (cell ? [cell] : [...source.matchAll(LINE)]).flatMap((match) => {
    const [, before = "", magic = "", rest = ""] = match;
    const from = match.index + before.length;
    const to = from + magic.length;
    return [MAGIC.range(from, to), ...(rest ? [PROSE.range(to, to + rest.length)] : [])];
  });
  return Decoration.set(ranges);
}

export const prompt: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:prompt",
  description: "Shows an agent cell's prompt as plain text.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate(_, registry: IEditorExtensionRegistry) {
    addStylesheet();
    // The lowest precedence puts these marks around the highlighter's, where a style can undo them.
    const extension = Prec.lowest(EditorView.decorations.compute(["doc"], decorate));
    registry.addExtension({
      name: "xagent-prompt",
      factory: ({ model }) =>
        model instanceof CodeCellModel
          ? EditorExtensionRegistry.createImmutableExtension(extension)
          : null,
    });
  },
};
