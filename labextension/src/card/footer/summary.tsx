/** Says how a run ended, what it cost and what it changed. */

import type { Run } from "../../protocol/types";
import { count, facts, spent, took } from "../../text/format";
import { Icon } from "../parts/icons";
import { WithNames } from "../parts/names";
import { runStatus, undone } from "../parts/status";
import { Files } from "./files";

export function Summary(run: Run) {
  const { outcome, reason, summary } = run;
  const { steps, calls, seconds, usage, variables, files } = summary;
  const [icon, words] = runStatus(outcome, run);
  return (
    <div class="xa-ending" data-outcome={outcome ?? "paused"}>
      <span class="xa-line">
        <Icon name={icon} />
        <strong>{words}</strong>
      </span>
      {reason && (
        <span class="xa-reason">
          <WithNames text={reason} />
        </span>
      )}
      <span class="xa-summary xa-note">
        <span>
          {facts(
            run.undone && outcome !== "completed" && undone(run),
            (run.replayed || !!run.superseded?.length) &&
              (run.recalled ? "Nothing was run" : "No model was called"),
            steps > 0 && count(steps, "step"),
            calls > 0 && count(calls, "call"),
            !run.recalled && took(seconds ?? 0),
            ...spent(usage),
            summary.unchanged && "Made no changes",
          )}
        </span>
        {variables.length > 0 && (
          <span class="xa-changed">
            Variables changed:{" "}
            {variables.map((name) => (
              <code>{name}</code>
            ))}
          </span>
        )}
        {files.length > 0 && (
          <span class="xa-changed">
            Files changed: <Files names={files} undone={run.undone} />
          </span>
        )}
        {run.caveats?.map((text) => (
          <span class="xa-changed">
            <WithNames text={text} />
          </span>
        ))}
      </span>
    </div>
  );
}
