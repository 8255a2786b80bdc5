/** Shows one call of a tool: the exact action, its approval and its result. */

import { useComputed } from "@preact/signals";
import type { Store } from "../../protocol/store";
import type { Call, Shown } from "../../protocol/types";
import { Code, visible } from "../../text/code";
import { Diff } from "../../text/diff";
import { facts, took } from "../../text/format";
import { Approval, Why } from "../asking/approval";
import { Answered } from "../asking/question";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { WithNames } from "../parts/names";
import { callStatus } from "../parts/status";
import { Outputs } from "./outputs";

export function CallView({ id, folded }: { id: string; folded: boolean }) {
  const session = useSession();
  const { store } = session;
  const call = store.row("calls", id);
  // The head changes with every update. Computed values keep that from redrawing the call.
  const asks = useComputed(() => !!session.current.value?.approvals.includes(id)).value;
  const questions = useComputed(() =>
    session.current.value?.questions.some((q) => q.id === id),
  ).value;
  const several = useComputed(() => store.children("replies", replyOf(store, id)).length > 1).value;
  const planned = useComputed(() => {
    const step = store.row("replies", replyOf(store, id))?.step;
    return !!step && !!store.row("steps", step)?.node;
  }).value;
  // A plan is shown as its graph instead, and an open question in a box of its own.
  if (!call || questions || (call.tool === "plan" && call.status !== "error")) return null;

  if (call.tool === "replay") return <Replay call={call} asks={asks} />;

  if (call.tool === "ask_user" && call.status === "done") return <Answered {...call} />;

  const open = asks || !folded;
  const [icon, words] = callStatus(call);
  // A step of one call has this line as its own title, and a folded step of a plan needs none.
  const listed = several && (open || !planned);
  return (
    <div
      class={asks ? "xa-call xa-asks" : "xa-call"}
      role={asks ? "group" : undefined}
      aria-label={asks ? "Approval" : undefined}
    >
      {listed && !open && (
        <div class="xa-call-line xa-line">
          <Icon name={icon} label={words} />
          <span class="xa-title">{visible(call.title)}</span>
          {call.status !== "done" && <span class="xa-note">{words}</span>}
        </div>
      )}
      {open && (
        <div class="xa-call-head">
          {asks && <Icon name="waiting" />}
          {asks && <strong>Allow this?</strong>}
          {listed && !asks && <Icon name={icon} />}
          {(listed || planned) && <span class="xa-title">{visible(call.title)}</span>}
          <span class="xa-tool">{visible(call.tool)}</span>
          {asks ? call.edited && <span>With your edit</span> : <span>{progress(call)}</span>}
        </div>
      )}
      {open && action(call).map((shown) => <Action {...shown} />)}
      {asks && <Why {...call} />}
      {asks && <Approval call={call} />}
      <Outputs call={id} outputs={call.outputs} folded={!open} />
      {call.changed && (
        <div class="xa-note xa-effects">
          <WithNames text={call.changed} />
        </div>
      )}
    </div>
  );
}

const replyOf = (store: Store, id: string) => store.row("calls", id)?.reply ?? 0;

/** A replay has one approval for all its actions. Afterwards each is shown in its own step. */
function Replay({ call, asks }: { call: Call; asks: boolean }) {
  if (!asks) {
    const verb = call.status === "denied" ? "denied" : "allowed";
    const decision = call.decided_by ? `${verb} by ${call.decided_by}` : callStatus(call)[1];
    return <div class="xa-note">{facts(call.title, decision)}</div>;
  }
  return (
    <div class="xa-call xa-asks" role="group" aria-label="Approval">
      <div class="xa-call-head">
        <Icon name="waiting" />
        <strong>{visible(call.title)}?</strong>
      </div>
      <div>These are recorded actions from the notebook. They will run here, with no model.</div>
      {call.shown.map((shown) => (
        <Action {...shown} />
      ))}
      <Why {...call} />
      <Approval call={call} />
    </div>
  );
}

function Action({ text, language, label }: Shown) {
  return (
    <>
      {label && <div class="xa-note">{visible(label)}</div>}
      {language === "diff" ? <Diff text={text} /> : <Code text={text} language={language} />}
    </>
  );
}

function action({ shown, arguments: given }: Call): Shown[] {
  if (shown.length) return shown;
  if (typeof given === "string") return [{ text: given }];
  const text = JSON.stringify(given, null, 2);
  return text === "{}" ? [] : [{ text, language: "json" }];
}

function progress(call: Call): string {
  const { status, started, ended, edited, decided_by } = call;
  const seconds = started !== null && ended !== null ? ended - started : 0;
  return facts(
    callStatus(call)[1],
    seconds >= 0.05 && took(seconds),
    edited && "edited",
    decided_by && `${status === "denied" ? "by" : "allowed by"} ${decided_by}`,
  );
}
