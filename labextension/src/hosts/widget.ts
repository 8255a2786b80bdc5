/** Hosts the card as an anywidget, for as long as the page has the kernel's widget. */

import { KernelLink, type WidgetModel } from "../link/kernel";
import { Session } from "../link/session";
import { SocketLink } from "../link/socket";
import { Mount } from "../mount/mount";

export default function widget() {
  let mount: Mount;
  return {
    initialize({ model }: { model: WidgetModel }) {
      const direct = !model.get("view").head;
      const link = direct
        ? new SocketLink(model.get("task_id"), model.get("first_turn"))
        : new KernelLink(model);
      mount = new Mount(new Session(link));
    },
    render({ el }: { el: HTMLElement }) {
      const slot = el.appendChild(mount.slot());
      return () => slot.remove();
    },
  };
}
