/** One use of a tool: the exact action, the user's say in it, and its result. */

import { useComputed } from "@preact/signals";
import type { Call, CallStatus, Shown } from "../model/view";
import { Code, visible } from "../text/code";
import { Diff } from "../text/diff";
import { facts, took } from "../text/format";
import { Approval, Why } from "./approval";
import { useSession } from "./context";
import { Icon } from "./icons";
import { Outputs } from "./outputs";

const WORDS: Record<CallStatus, string> = {
  pending_approval: "Not yet allowed",
  running: "Running",
  done: "Done",
  error: "Failed",
  denied: "Denied",
  not_run: "Not run",
  interrupted: "Interrupted",
};

export function CallView({ id, folded }: { id: string; folded: boolean }) {
  const session = useSession();
  const { store } = session;
  const call = store.row("calls", id);
  // Computed, since the head changes with every update and this should not be drawn again.
  const asks = useComputed(() => !!session.current.value?.approvals.includes(id)).value;
  const questions = useComputed(() =>
    session.current.value?.questions.some((q) => q.id === id),
  ).value;
  // The graph stands for a plan, and the question's own box for an open question.
  if (!call || questions || (call.tool === "plan" && call.status !== "error")) return null;

  if (call.tool === "replay") return <Replay call={call} asks={asks} />;

  const open = asks || !folded;
  return (
    <div
      class={asks ? "xa-call xa-asks" : "xa-call"}
      role={asks ? "group" : undefined}
      aria-label={asks ? "Approval" : undefined}
    >
      {open && (
        <div class="xa-call-head">
          {asks && <Icon name="waiting" />}
          {asks && <strong>Allow this?</strong>}
          <span class="xa-tool">{visible(call.tool)}</span>
          {asks ? call.edited && <span>With your edit</span> : <span>{progress(call)}</span>}
        </div>
      )}
      {open && action(call).map((shown) => <Action {...shown} />)}
      {asks && <Why {...call} />}
      {asks && <Approval call={call} />}
      <Outputs outputs={call.outputs} folded={!open} />
    </div>
  );
}

/** A replay's one approval. Once it is decided, the actions stand in their own steps. */
function Replay({ call, asks }: { call: Call; asks: boolean }) {
  if (!asks) {
    const verb = call.status === "denied" ? "denied" : "allowed";
    const decision = call.decided_by ? `${verb} by ${call.decided_by}` : WORDS[call.status];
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

function progress({ status, started, ended, edited, decided_by }: Call): string {
  const seconds = started !== null && ended !== null ? ended - started : 0;
  return facts(
    status === "running" && started === null ? "Queued" : WORDS[status],
    seconds >= 0.05 && took(seconds),
    edited && "edited",
    decided_by && `${status === "denied" ? "by" : "allowed by"} ${decided_by}`,
  );
}
