/** Puts the agent panel in the sidebar, with all else that follows the listing of tasks. */

import { ILayoutRestorer, type JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { INotebookTracker } from "@jupyterlab/notebook";
import { LabIcon } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";
import { render } from "preact";
import { IPage, type Page } from "../lab/page";
import { addCommand } from "../lab/palette";
import { ITasks, type Tasks } from "../lab/tasks";
import { addStylesheet } from "../mount/stylesheet";
import { addTaskCommands } from "./commands";
import { markTabs } from "./dots";
import { Navigation } from "./navigation";
import { Notifications } from "./notifications";
import { Panel } from "./panel";

const TITLE = "Agent Tasks";
// JupyterLab's themes colour what has the class `jp-icon3`.
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
  <path class="jp-icon3" fill="#616161" d="M10 5l2.3 6.2 6.2 2.3-6.2 2.3L10 22l-2.3-6.2-6.2-2.3
    6.2-2.3zM18.5 2l1.1 2.9L22.5 6l-2.9 1.1L18.5 10l-1.1-2.9L14.5 6l2.9-1.1z"/>
</svg>`;

export const panel: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:panel",
  description: "Lists the agent's tasks, marks those in progress, and tells when one needs you.",
  autoStart: true,
  requires: [INotebookTracker, ITasks, IPage],
  optional: [ICommandPalette, ILayoutRestorer],
  activate(
    app,
    notebooks: INotebookTracker,
    tasks: Tasks,
    page: Page,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) {
    const { commands, shell } = app;
    const sidebar = new Widget();
    sidebar.id = "xagent-panel";
    sidebar.addClass("xa-panel");
    sidebar.node.setAttribute("role", "region");
    sidebar.node.setAttribute("aria-label", TITLE);
    sidebar.title.caption = TITLE;
    sidebar.title.icon = new LabIcon({ name: "xagent-jupyter:agent", svgstr: ICON });

    const navigation = new Navigation(app, notebooks, page, sidebar);
    addStylesheet();
    render(<Panel tasks={tasks} navigation={navigation} commands={commands} />, sidebar.node);
    shell.add(sidebar, "left", { rank: 450 }); // On the right, notifications would cover it.
    restorer?.add(sidebar, sidebar.id);

    const registries = { commands, palette };
    addCommand(registries, {
      id: "xagent:show-tasks",
      label: `Show ${TITLE}`,
      run: () => navigation.showList(),
    });
    addTaskCommands(registries, notebooks, tasks);
    markTabs(tasks, notebooks, sidebar);
    // Until the notebooks are restored, every task would count as out of sight.
    void app.restored.then(() => new Notifications(tasks, navigation).watch());
  },
};
