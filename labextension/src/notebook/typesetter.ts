/** Lends JupyterLab's typesetter to every card. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ILatexTypesetter } from "@jupyterlab/rendermime";
import { TYPESET, type Typeset } from "../link/frontend";

export const typesetting: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:maths",
  description: "Typesets the maths in an agent's answers.",
  autoStart: true,
  optional: [ILatexTypesetter],
  activate(_, typesetter: ILatexTypesetter | null) {
    document.addEventListener(TYPESET, (event) => {
      void typesetter?.typeset((event as Typeset).detail);
    });
  },
};
