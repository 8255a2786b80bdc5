/** Opens the dialog for the model and approvals. The server keeps them, so a run needs no page. */

import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, ICommandPalette, showErrorMessage } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import { signal } from "@preact/signals";
import { render } from "preact";
import { addCommand } from "../lab/palette";
import { get, request } from "../link/server";
import { addStylesheet } from "../mount/stylesheet";
import type { Settings } from "../protocol/types";
import { Form, type Changes } from "./form";

export const SETTINGS = "xagent:settings"; // `schema/settings.json` puts it in the Settings menu.
const TITLE = "Agent Settings";

class FormDialog extends Dialog<unknown> {
  /** A dialog treats Enter as Save, even when one of the form's own buttons has the focus. */
  override handleEvent(event: Event): void {
    const enter = event.type === "keydown" && (event as KeyboardEvent).key === "Enter";
    if (!enter || !(event.target as Element).matches(".xa-settings button"))
      super.handleEvent(event);
  }
}

async function edit(changes = signal<Changes>({})): Promise<void> {
  const settings = await get<Settings>("settings");
  const body = new Widget();
  const buttons = [Dialog.cancelButton(), Dialog.okButton({ label: "Save" })];
  const dialog = new FormDialog({ title: TITLE, body, buttons });
  // The form is drawn last, because a new dialog would restyle its radio buttons as boxes.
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
