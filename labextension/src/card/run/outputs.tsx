import { useComputed } from "@preact/signals";
import type { Output, Table } from "../../protocol/types";
import { count } from "../../text/format";
import { Markdown } from "../../text/markdown";
import { StreamingText } from "../../text/streaming";
import { useSession } from "../parts/context";
import { Cited } from "./figure";

interface Props {
  call: string;
  outputs: Output[];
  folded: boolean;
}

/** A folded step keeps its tables and plots in sight. */
export function Outputs({ call, outputs, folded }: Props) {
  const { cited } = useSession();
  const figure = useComputed(() => (cited.value?.call === call ? cited.value : null)).value;
  const line = figure?.line ?? "";
  const holder = outputs.findLast(
    (output) => figure?.source === "output" && placeOf(line, linesOf(output)) >= 0,
  );
  return (
    <>
      {figure?.source === "code" && !folded && <Excerpt label="In the code:" line={line} />}
      {outputs.map((output) => (
        <OutputView output={output} folded={folded} line={output === holder ? line : ""} />
      ))}
      {figure?.source === "output" && !folded && !holder && (
        <Excerpt label="In the output:" line={line} />
      )}
    </>
  );
}

/** These are the lines in which the server looks for figures. */
function linesOf(output: Output): string[] {
  if (output.kind === "table") return output.body.map((row) => row.join(" | "));
  return output.kind === "text" && output.style !== "markdown" ? output.text.split("\n") : [];
}

/** A long line is cited by only a part of it. */
function placeOf(cited: string, lines: string[]): number {
  if (!cited) return -1;
  const whole = lines.findIndex((line) => line.trim() === cited);
  return whole < 0 ? lines.findIndex((line) => line.includes(cited)) : whole;
}

function Excerpt({ label, line }: { label: string; line: string }) {
  return (
    <div>
      <div class="xa-note">{label}</div>
      <pre class="xa-output">
        <Cited>{line}</Cited>
      </pre>
    </div>
  );
}

function OutputView({ output, folded, line }: { output: Output; folded: boolean; line: string }) {
  const lines = line ? linesOf(output) : [];
  const at = placeOf(line, lines);
  if (output.kind === "table") return <TableView {...output} cited={at} />;
  if (output.kind === "image") return <Picture id={output.picture} text={output.text} />;
  if (folded) return null;
  if (output.kind === "omitted") {
    const gap = output.lines ? count(output.lines, "line") : count(output.characters, "character");
    return <div class="xa-gap">{gap} left out</div>;
  }
  if (output.style === "markdown") return <Markdown text={output.text} />;
  return (
    <pre class={`xa-output xa-${output.style}`} tabIndex={0}>
      {at < 0 ? (
        <StreamingText text={output.text} />
      ) : (
        <>
          {[...lines.slice(0, at), ""].join("\n")}
          <Cited>{lines[at]}</Cited>
          {["", ...lines.slice(at + 1)].join("\n")}
        </>
      )}
    </pre>
  );
}

function TableView({ head, body, index, cited }: Table & { cited: number }) {
  return (
    <div class="xa-table" tabIndex={0}>
      <table>
        <thead>
          {head.map((row) => (
            <tr>{row.map((cell) => (cell ? <th scope="col">{cell}</th> : <td />))}</tr>
          ))}
        </thead>
        <tbody>
          {body.map((row, number) => (
            <tr>
              {row.map((text, at) => {
                const cell = number === cited && at === 0 ? <Cited>{text}</Cited> : text;
                return at < index ? <th scope="row">{cell}</th> : <td>{cell}</td>;
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Picture({ id, text }: { id: string; text: string }) {
  const uri = useSession().store.row("pictures", id)?.uri;
  if (!uri?.startsWith("data:image/")) return <div class="xa-note">{text}</div>;
  return <img class="xa-picture" src={uri} alt={text} />;
}
