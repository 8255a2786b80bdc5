/** The card as an anywidget: the host for as long as the page has the kernel's widget. */

import { KernelLink, type WidgetModel } from "../link/kernel";
import { SocketLink } from "../link/socket";
import { Session } from "../link/session";
import { Stage } from "../stage/stage";

export default function widget() {
  let stage: Stage;
  return {
    initialize({ model }: { model: WidgetModel }) {
      const direct = !model.get("view").head;
      const link = direct
        ? new SocketLink(model.get("task_id"), model.get("first_turn"))
        : new KernelLink(model);
      stage = new Stage(new Session(link));
    },
    render({ el }: { el: HTMLElement }) {
      const slot = el.appendChild(stage.slot());
      return () => slot.remove();
    },
  };
}
