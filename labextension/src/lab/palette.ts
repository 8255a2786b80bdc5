import { showErrorMessage, type ICommandPalette } from "@jupyterlab/apputils";
import type { CommandRegistry } from "@lumino/commands";

export interface Registries {
  commands: CommandRegistry;
  palette: ICommandPalette | null;
}

interface Command {
  id: string;
  label: string;
  isEnabled?: () => boolean;
  run: () => unknown;
}

/** Adds a command with no arguments to the palette. If it fails, a dialog says why. */
export function addCommand({ commands, palette }: Registries, command: Command): void {
  const { id, label, isEnabled, run } = command;
  commands.addCommand(id, {
    label,
    describedBy: { args: { type: "object", properties: {} } },
    isEnabled,
    async execute() {
      try {
        await run();
      } catch (error) {
        await showErrorMessage(label, error as Error);
      }
    },
  });
  palette?.addItem({ command: id, category: "Agent" });
}
