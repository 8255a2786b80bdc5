/** Shows the model's replies, the user's messages and the remarks between them. */

import type { Remark } from "../../protocol/types";
import { Code } from "../../text/code";
import { Diff } from "../../text/diff";
import { Markdown } from "../../text/markdown";
import { Attached } from "../composer/attached-row";
import { SentLink } from "../footer/sent";
import { useSession } from "../parts/context";
import { Icon } from "../parts/icons";
import { More } from "../parts/inputs";
import { WithNames } from "../parts/names";
import { CallView } from "./call";
import { FigureView } from "./figure";

export function ReplyView({ id, folded = false }: { id: number; folded?: boolean }) {
  const { store, reading } = useSession();
  const reply = store.row("replies", id);
  if (!reply) return null;
  const { streaming, text, reasoning, code, progress } = reply;
  const silent = streaming && !text && !code;
  return (
    <div class="xa-reply" aria-busy={streaming}>
      {!folded && (
        <>
          {reasoning && (
            <More
              title="Reasoning"
              open={reading.of(id).value}
              onToggle={(open) => (reading.of(id).value = open)}
            >
              <Markdown text={reasoning} />
            </More>
          )}
          {text && <Markdown text={text} figures={reply.figures} Figure={FigureView} />}
          {code && <Code text={code} language="python" />}
          {(progress ?? silent) && (
            <div class="xa-note xa-progress">
              <span class="xa-pulse">{progress?.label ?? "Thinking…"}</span>
              {typeof progress?.fraction === "number" && (
                <progress value={progress.fraction} aria-label={progress.label} />
              )}
            </div>
          )}
          {reply.partial && (text || reasoning) && <div class="xa-note">Cut short.</div>}
        </>
      )}
      {store.children("replies", id).map((call) => (
        <CallView key={call.key} id={String(call.id)} folded={folded} />
      ))}
      {!folded && !streaming && reply.step !== null && <SentLink reply={id} />}
    </div>
  );
}

export function Said({ text, tag }: { text: string; tag: string }) {
  return (
    <div class="xa-said">
      <span class="xa-tag">{tag}</span>
      <span>{text}</span>
    </div>
  );
}

export function RemarkView({ id }: { id: number }) {
  const remark = useSession().store.row("remarks", id);
  if (!remark) return null;
  if (remark.kind === "steer") return <Said text={remark.text} tag="You steered" />;
  if (remark.kind === "difference") return <Difference {...remark} />;
  if (remark.kind === "attachment") return <Attached name={remark.text} />;
  return (
    <div class="xa-note">
      <WithNames text={remark.text} />
    </div>
  );
}

function Difference({ text, diff }: Remark) {
  return (
    <div class="xa-difference" role="group" aria-label="Difference">
      <div class="xa-line">
        <Icon name="waiting" />
        <strong>The replay stopped at a difference</strong>
      </div>
      <div>
        <WithNames text={text} />
      </div>
      {diff && <Diff text={`--- Recorded (−)\n+++ now (+)\n${diff}`} />}
    </div>
  );
}
