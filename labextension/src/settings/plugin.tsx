/** The dialog for the model and approvals. The server holds them, so a run needs no page. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { render } from "preact";
import { addCommand } from "../lab/command";
import { get, request } from "../link/server";
import type { Choices, Settings } from "../model/settings";
import { addStylesheet } from "../stage/stylesheet";
import { Form } from "./form";

export const SETTINGS = "xagent:settings"; // `schema/settings.json` puts it in the Settings menu.
const TITLE = "Agent Settings";

class FormDialog extends Dialog<unknown> {
  /** A dialog takes Enter for Save, even on a button of the form's own. */
  protected override _evtKeydown(event: KeyboardEvent): void {
    const own = (event.target as Element).matches(".xa-settings button");
    if (event.key !== "Enter" || !own) super._evtKeydown(event);
  }
}

async function edit(changes = signal<Partial<Choices>>({})): Promise<void> {
  const settings = await get<Settings>("settings");
  const body = new Widget();
  const buttons = [Dialog.cancelButton(), Dialog.okButton({ label: "Save" })];
  const dialog = new FormDialog({ title: TITLE, body, buttons });
  // Only now: a dialog styles the inputs that it is given, and makes radio buttons into boxes.
  addStylesheet();
  render(<Form settings={settings} changes={changes} />, body.node);
  const { button } = await dialog.launch();
  render(null, body.node);
  if (!button.accept) return;
  try {
    await request("settings", { method: "PATCH", body: JSON.stringify(changes) });
  } catch (error) {
    await showErrorMessage("The settings were not saved", error as Error);
    await edit(changes); // A mistyped model should not cost the other changes.
  }
}

export const settings: JupyterFrontEndPlugin<void> = {
  id: "xagent-jupyter:settings",
  description: "Sets the agent's model, and which of its actions wait for approval.",
  autoStart: true,
  optional: [ICommandPalette],
  activate({ commands }, palette: ICommandPalette | null) {
    addCommand({ commands, palette }, { id: SETTINGS, label: `${TITLE}…`, run: edit });
  },
};
