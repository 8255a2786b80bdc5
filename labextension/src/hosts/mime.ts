/** Hosts the card as a MIME renderer, for a saved run and for a live one after a reload. */

import type { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import { effect } from "@preact/signals";
import { getRecord } from "../link/server";
import { Session } from "../link/session";
import { SocketLink } from "../link/socket";
import { message, Mount } from "../mount/mount";
import { MIME_TYPE, picturesIn, readRecord } from "../protocol/record";
import type { Head } from "../protocol/types";
import { isActive, sameCard } from "../protocol/view";

class Renderer extends Widget implements IRenderMime.IRenderer {
  private saved?: { output: IRenderMime.IMimeModel; head: Head };
  private refreshed?: number;
  private unwatch?: () => void;

  renderModel(output: IRenderMime.IMimeModel): Promise<void> {
    const view = readRecord(output.data[MIME_TYPE]);
    const shown = this.saved?.head;
    this.saved = typeof view === "string" ? undefined : { output, head: view.head };
    if (typeof view === "string") {
      this.node.replaceChildren(message(view));
    } else if (!sameCard(view.head, shown)) {
      const link = new SocketLink(view.head.task_id, view.head.first_turn);
      const pictures = [...view.pictures, ...picturesIn(output.data)];
      const session = new Session(link, { ...view, pictures }, () => this.saved?.output.data ?? {});
      this.node.replaceChildren(new Mount(session).slot());
      this.unwatch?.();
      this.unwatch = effect(() => {
        const head = session.trusted.value && session.store.head.value;
        if (!head) return;
        // A follow-up has turned another machine's record into a task, which now owns the output.
        const adopted = this.saved && !sameCard(head, this.saved.head);
        if (adopted && this.saved) this.saved.head = { ...head, seq: -1, version: -1 };
        if (adopted || !isActive(head)) void this.refresh(head);
      });
    }
    return Promise.resolve();
  }

  /** Updates the output only if it is behind, because opening a notebook must not change it. */
  private async refresh(head: Head): Promise<void> {
    if (!this.isBehind(head) || this.refreshed === head.version) return;
    this.refreshed = head.version;
    try {
      const data = await getRecord(head);
      // The kernel, or another page, may have done it meanwhile.
      if (!this.isDisposed && this.refreshed === head.version && this.isBehind(head)) {
        this.saved?.output.setData({ data });
      }
    } catch (error) {
      // Nothing is lost: the server refreshes the record whenever the notebook is saved.
      console.warn("xagent: the output was not refreshed.", error);
    }
  }

  private isBehind(head: Head): boolean {
    const saved = this.saved?.head;
    if (!saved || saved.continued || !sameCard(head, saved)) return false;
    return saved.seq < head.seq && saved.version !== head.version;
  }
}

const extension: IRenderMime.IExtension = {
  id: "xagent-jupyter:card",
  description: "Shows an agent's run, and reattaches to it after a reload.",
  rank: 40, // This ranks after widgets, and before HTML.
  dataType: "json",
  rendererFactory: { safe: true, mimeTypes: [MIME_TYPE], createRenderer: () => new Renderer() },
};

export default extension;
