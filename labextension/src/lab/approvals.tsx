/** The dialog for approval settings. The server holds them, so that no page is needed to run. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { render } from "preact";
import { addStylesheet } from "../hosts/stylesheet";
import { get, request } from "../link/server";
import type { Choices, Settings } from "../model/settings";
import { Form } from "./form";

const COMMAND = "xagent:approvals"; // `schema/approvals.json` puts it in the Settings menu.
const TITLE = "Agent: Approvals";

async function edit(): Promise<void> {
  const settings = await get<Settings>("settings");
  const changes = signal<Partial<Choices>>({});
  const body = new Widget();
  const buttons = [Dialog.cancelButton(), Dialog.okButton({ label: "Save" })];
  const dialog = new Dialog({ title: TITLE, body, buttons });
  // Only now: a dialog styles the inputs that it is given, and makes radio buttons into boxes.
  addStylesheet();
  render(<Form settings={settings} changes={changes} />, body.node);
  const { button } = await dialog.launch();
  render(null, body.node);
  if (button.accept) await request("settings", { method: "PATCH", body: JSON.stringify(changes) });
}

export const approvals: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:approvals",
  description: "Sets which of an agent's actions wait for approval.",
  autoStart: true,
  optional: [ICommandPalette],
  activate({ commands }, palette: ICommandPalette | null) {
    commands.addCommand(COMMAND, {
      label: `${TITLE}…`,
      describedBy: { args: { type: "object", properties: {} } },
      execute: () => edit().catch((error: unknown) => showErrorMessage(TITLE, error as Error)),
    });
    palette?.addItem({ command: COMMAND, category: "Settings" });
  },
};
