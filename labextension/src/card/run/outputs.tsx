import type { Output, Table } from "../../protocol/types";
import { count } from "../../text/format";
import { Markdown } from "../../text/markdown";
import { StreamingText } from "../../text/streaming";
import { useSession } from "../parts/context";

/** A folded step keeps its tables and plots in sight. */
export function Outputs({ outputs, folded }: { outputs: Output[]; folded: boolean }) {
  return outputs.map((output) => {
    if (output.kind === "table") return <TableView {...output} />;
    if (output.kind === "image") return <Picture id={output.picture} text={output.text} />;
    if (folded) return null;
    if (output.kind === "omitted") {
      const gap = output.lines
        ? count(output.lines, "line")
        : count(output.characters, "character");
      return <div class="xa-gap">{gap} left out</div>;
    }
    if (output.style === "markdown") return <Markdown text={output.text} />;
    return (
      <pre class={`xa-output xa-${output.style}`} tabIndex={0}>
        <StreamingText text={output.text} />
      </pre>
    );
  });
}

function TableView({ head, body, index }: Table) {
  return (
    <div class="xa-table" tabIndex={0}>
      <table>
        <thead>
          {head.map((row) => (
            <tr>{row.map((cell) => (cell ? <th scope="col">{cell}</th> : <td />))}</tr>
          ))}
        </thead>
        <tbody>
          {body.map((row) => (
            <tr>
              {row.map((cell, at) => (at < index ? <th scope="row">{cell}</th> : <td>{cell}</td>))}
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
