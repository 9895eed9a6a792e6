// The issues of one run, each a link to its page.
import type { IssueStanding } from "../../converge/report/standing.ts";
import type { RunView } from "../../operations/api-types.ts";
import { useLive } from "../data/live.ts";
import { issueUrl } from "../data/location.ts";
import { Badge } from "../parts/state.tsx";
import { Loaded, Some } from "../parts/text.tsx";
import { dotted, formatSpend, plain } from "../wording.ts";
import { WithCode } from "./with-code.tsx";
import { markOf, PROOFS } from "./words.ts";

const SAY_WHY: IssueStanding["kind"][] = ["not-merged", "failed", "blocked", "stopped", "waiting"];

export function IssueList({ view: { run } }: { view: RunView }) {
  return (
    <Loaded from={useLive("/runs/:runId/converge", { runId: run.runId })}>
      {({ issues }) => (
        <section class="card issue-list" aria-label="Issues">
          <Some of={issues} first={100}>
            {(issue) => {
              const { id, title, standing, proof, pull, usage, partlyPriced } = issue;
              const cost = usage.costUsd !== undefined && formatSpend(usage.costUsd, partlyPriced);
              return (
                <a key={id} class="issue-row" href={issueUrl(run.runId, id)} data-stop>
                  <div>
                    <strong>{plain(title)}</strong>
                    <p class="muted small">
                      {dotted(id, proof && PROOFS[proof].name, pull?.url && `#${pull.number}`, cost)}
                    </p>
                    {SAY_WHY.includes(standing.kind) && (
                      <div class="clamped">
                        <WithCode>{standing.detail}</WithCode>
                      </div>
                    )}
                  </div>
                  <Badge state={markOf(issue)}>{standing.label}</Badge>
                </a>
              );
            }}
          </Some>
        </section>
      )}
    </Loaded>
  );
}
