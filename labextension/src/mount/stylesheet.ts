declare const STYLESHEET: string; // The build fills this in.

const id = "xagent-stylesheet";

/** Adds the stylesheet once, however many copies of this module the page has loaded. */
export function addStylesheet(): void {
  if (document.getElementById(id)) return;
  const style = Object.assign(document.createElement("style"), { id, textContent: STYLESHEET });
  document.head.append(style);
}
