/**
 * This module holds every patch of a JupyterLab object, and every name outside its public API. The
 * widget uses it too, so it imports nothing from JupyterLab.
 */

export const CELL_CLASS = "jp-Cell";
export const OUTPUT_CLASS = "jp-OutputArea-child";
/** This element grows as a notebook measures its cells. */
export const NOTEBOOK_BODY_CLASS = "jp-WindowedPanel-inner";
export const PAGE_CONFIG_ID = "jupyter-config-data";

/**
 * Makes a document's saves run one at a time, since one that overtook another would find the file
 * changed. Returns a function that waits for the saves under way.
 */
export function serializeSaves(context: { save(): Promise<void> }): () => Promise<unknown> {
  const save = context.save.bind(context);
  let last: Promise<unknown> = Promise.resolve();
  context.save = () => {
    const next = last.then(save);
    last = next.catch(() => undefined);
    return next;
  };
  return () => last;
}
