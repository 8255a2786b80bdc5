/** Lists the files that a run has changed, as links where the server can serve them. */

import { useEffect, useState } from "preact/hooks";
import type { Served } from "../../protocol/types";
import { useSession } from "../parts/context";

export function Files({ names, undone }: { names: string[]; undone: boolean }) {
  const { link, store, confirmed } = useSession();
  const [served, setServed] = useState<Served[]>([]);
  // The addresses come from the server, never from a saved notebook.
  useEffect(() => {
    if (confirmed.value) link.files?.().then(setServed, () => undefined);
  }, [confirmed.value, undone, names.join("\n")]);

  // The server's paths are relative to the workspace, but a run gives the full path.
  const workspace = store.head.peek()?.task_id ?? "";
  return names.map((name) => {
    const file = served.find(({ path }) => name === path || name.endsWith(`${workspace}/${path}`));
    return file ? (
      <a class="xa-file" href={file.url} target="_blank" rel="noopener" title={`Open ${name}`}>
        <code>{file.path}</code>
      </a>
    ) : (
      <code>{name}</code>
    );
  });
}
