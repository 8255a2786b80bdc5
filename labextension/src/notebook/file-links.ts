/** Opens a card's links to files in JupyterLab. Without this they are ordinary links. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";

export const fileLinks: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:files",
  description: "Opens the files that an agent's run has made.",
  autoStart: true,
  activate({ commands, docRegistry, serviceManager }) {
    const root = new URL("files/", serviceManager.serverSettings.baseUrl).href;
    document.addEventListener("click", (event) => {
      const link = (event.target as Element).closest<HTMLAnchorElement>("a.xa-file");
      if (!link?.href.startsWith(root) || event.ctrlKey || event.metaKey) return;
      const path = decodeURIComponent(link.href.slice(root.length));
      // A Word or Excel file has no viewer here, and is left to the browser to download.
      if (!docRegistry.getFileTypesForPath(path).length) return;
      event.preventDefault();
      void commands.execute("docmanager:open", { path });
    });
  },
};
