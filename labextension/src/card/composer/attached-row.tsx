import { request } from "../../link/server";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { Button, moveFocusFrom } from "../parts/inputs";

/** Shows a file in the turn that told the model about it. */
export function Attached({ name }: { name: string }) {
  return (
    <div class="xa-note xa-line">
      <Icon name="attach" />
      Attached {name}
      <Remove name={name} />
    </div>
  );
}

/** Shows a file that the model will be told about in the next request. */
export function Unsent({ name }: { name: string }) {
  return (
    <div class="xa-kept xa-actions" role="group" aria-label="Attachment">
      <Icon name="attach" />
      <span class="xa-kept-text">
        Attached {name} <span class="xa-note">· goes with the next request</span>
      </span>
      <Remove name={name} />
    </div>
  );
}

function Remove({ name }: { name: string }) {
  const session = useSession();
  const head = session.current.value;
  if (!session.served.value || !head?.attachments?.some((file) => file.name === name)) return null;
  const path = `workspace/${head.task_id}/files/uploads/${encodeURIComponent(name)}`;
  function remove(button: Element) {
    moveFocusFrom(button);
    return session.attempt(request(path, { method: "DELETE" }));
  }
  return <Button look="quiet" icon="close" label={`Remove ${name}`} onClick={remove} />;
}
