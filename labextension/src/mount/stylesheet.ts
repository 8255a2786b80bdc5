declare const STYLESHEET: string; // Filled in by the build.

const id = "xagent-stylesheet";

/** Once for a page, however many copies of this module it has loaded. */
export function addStylesheet(): void {
  if (document.getElementById(id)) return;
  const style = Object.assign(document.createElement("style"), { id, textContent: STYLESHEET });
  document.head.append(style);
}
