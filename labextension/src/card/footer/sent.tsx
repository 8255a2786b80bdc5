/** Shows the request that was sent to the model for one reply. */

import { useComputed } from "@preact/signals";
import { useState } from "preact/hooks";
import type { Session } from "../../link/session";
import { capital, count, facts } from "../../text/format";
import { useSession } from "../parts/context";
import { Fetched } from "../parts/fetched";
import { Button, More } from "../parts/inputs";

type Part =
  { kind: "text" | "reasoning"; text: string } | { kind: "call"; tool: string; arguments: string };

interface Message {
  role: string;
  text?: string;
  parts?: Part[];
  images?: string[];
}

interface Request {
  model: string;
  system: string;
  tools: object[];
  messages: Message[];
}

/** Tells whether a reply had a request. A replay sends none until it meets a difference. */
function asked({ store, served }: Session, id: number): boolean {
  const reply = store.row("replies", id);
  if (!served.value || !reply?.model || store.row("runs", reply.turn)?.replayed) return false;
  const later = store.children("runs", reply.turn).filter(({ at }) => at > reply.at);
  return !later.some(
    ({ table, id }) => table === "remarks" && store.row(table, id)?.kind === "difference",
  );
}

export function lastAsked(session: Session, turn: number): number | undefined {
  const { store } = session;
  const replies = store
    .children("runs", turn)
    .flatMap((entry) => (entry.table === "steps" ? store.children("steps", entry.id) : entry))
    .flatMap(({ table, id }) => (table === "replies" ? Number(id) : []));
  const last = Math.max(...replies);
  return asked(session, last) ? last : undefined;
}

export function SentLink({ reply }: { reply: number }) {
  const session = useSession();
  const [open, setOpen] = useState(false);
  if (!useComputed(() => asked(session, reply)).value) return null;
  return (
    <>
      <div class="xa-small xa-aside">
        <Button look="quiet" expanded={open} onClick={() => setOpen(!open)}>
          What was sent
        </Button>
      </div>
      {open && <Sent reply={reply} />}
    </>
  );
}

export function Sent({ reply }: { reply: number }) {
  const task = useSession().store.head.peek()?.task_id ?? "";
  return (
    <Fetched<Request> path={`task/${task}/sent?reply=${reply}`}>
      {({ model, system, tools, messages }) => (
        <div class="xa-drawer xa-sent" role="group" aria-label="What was sent" tabIndex={0}>
          <div class="xa-note">{facts(`Sent to ${model}`, count(messages.length, "message"))}</div>
          <Section title="Instructions" text={system} />
          <Section title={count(tools.length, "tool")} text={JSON.stringify(tools, null, 2)} />
          {messages.map((message) => (
            <Section title={capital(message.role)} text={wording(message)} open />
          ))}
        </div>
      )}
    </Fetched>
  );
}

function wording({ text, parts = [], images = [] }: Message): string {
  const said = parts.map((part) =>
    part.kind === "call" ? `${part.tool}(${part.arguments})` : part.text,
  );
  const shown = images.length > 0 && `[${count(images.length, "image")}]`;
  return [text, ...said, shown].filter(Boolean).join("\n\n");
}

function Section({ title, text, open }: { title: string; text: string; open?: boolean }) {
  return (
    <More title={title} open={open}>
      <pre>{text}</pre>
    </More>
  );
}
