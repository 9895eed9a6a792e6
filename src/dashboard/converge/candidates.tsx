// Two tries at an issue's first round, side by side.
import type { ComponentChildren } from "preact";
import type { CandidateResult } from "../../converge/report/result.ts";
import { describeAgent } from "../../records/runs.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Badge, Mark } from "../parts/state.tsx";
import { dotted, formatUsage, plain, type State } from "../wording.ts";
import { Diff } from "./diff/diff.tsx";
import { Ruling } from "./evidence/rulings.tsx";
import type { OfIssue } from "./issue-page.tsx";
import { useIssueView } from "./issue-view.ts";
import { WithCode } from "./with-code.tsx";
import { PROOFS } from "./words.ts";

const OUTCOMES: Record<NonNullable<CandidateResult["outcome"]> | "open", [State, string]> = {
  won: ["pass", "Chosen"],
  lost: ["not-judged", "Not chosen"],
  dropped: ["fail", "Did not finish"],
  open: ["pending", "Not decided"],
};

export function Candidates({ runId, issue, ...pair }: OfIssue & { left: number; right?: number }) {
  const { diffUrl } = useIssueView();
  const { candidates = [] } = issue;
  return (
    <div class="compared">
      {(["left", "right"] as const).map((side) => {
        const shown = candidates.find(({ candidate }) => candidate === pair[side]);
        const choices = (candidates.length > 2 || !shown) && (
          <nav class="choices" aria-label={side === "left" ? "First of the two" : "Second of the two"}>
            {candidates.map(({ candidate, outcome }) => (
              <a href={diffUrl({ ...pair, [side]: candidate })} aria-current={candidate === pair[side]}>
                <Mark state={OUTCOMES[outcome ?? "open"][0]} silent />
                Candidate {candidate}
              </a>
            ))}
          </nav>
        );
        if (!shown) return <div class="candidate">{choices}</div>;
        return (
          <Candidate runId={runId} issue={issue} result={shown}>
            {choices}
          </Candidate>
        );
      })}
    </div>
  );
}

function Candidate({
  runId,
  issue,
  result,
  children,
}: OfIssue & { result: CandidateResult; children: ComponentChildren }) {
  const { candidate, worker, outcome, reason, proof, usage, question, commit, evidence, verdicts = [] } = result;
  const [state, words] = OUTCOMES[outcome ?? "open"];
  return (
    <article class="candidate" aria-label={`Candidate ${candidate}`}>
      <div class="card padded stack">
        {children}
        <div>
          <h3>
            Candidate {candidate} <Badge state={state}>{words}</Badge>
          </h3>
          <p class="muted small">
            {plain(
              dotted(
                worker && describeAgent(worker),
                proof && PROOFS[proof].name,
                formatUsage(usage, result.partlyPriced),
              ),
            )}
          </p>
        </div>
        {reason && <WithCode>{reason}</WithCode>}
        {question && <Markdown text={question} />}
        {verdicts.map((verdict) => verdict.verdict === "fail" && <Ruling {...verdict} />)}
      </div>
      <div class="stack">
        {commit && evidence?.supervisor && <Diff key={commit} runId={runId} issue={issue} of={{ commit, evidence }} />}
      </div>
    </article>
  );
}
