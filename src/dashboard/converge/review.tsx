// What the reviewer said of the commit that is being read.
import type { IssueResult, RoundResult } from "../../converge/report/result.ts";
import { describeAgent } from "../../records/runs.ts";
import { Some } from "../parts/text.tsx";
import { dotted, plain } from "../wording.ts";
import { EditRuling, FindingRuling, Ruling } from "./evidence/rulings.tsx";

/** These only sum up the findings and the edits, which are shown themselves. */
const SUMMARIES = ["findings", "goalposts"];

const isReviewed = ({ verdicts }: RoundResult) => verdicts.some(({ by }) => by === "reviewer");

export function Review({ issue, round }: { issue: IssueResult; round: RoundResult }) {
  // A change that was only put on top of a moved branch is not always reviewed again.
  const earlier = issue.rounds.findLast((each) => each.round <= round.round && isReviewed(each));
  const reviewed = round.kind === "merge" && earlier ? earlier : round;
  const { verdicts, findings, guardedEdits = [], reviewer } = reviewed;
  const failed = round.verdicts.filter(({ verdict, by }) => verdict === "fail" && by === "supervisor");
  const said = verdicts.filter(
    ({ by, verdict, constraint }) => by === "reviewer" && verdict !== "not-judged" && !SUMMARIES.includes(constraint),
  );
  // The top of the page says why the last round of a failed issue failed.
  const isSaid = issue.state === "failed" && round.round === issue.rounds.at(-1)?.round;
  const open = findings.filter(({ status }) => status === "open");
  return (
    <>
      {failed.length > 0 && !isSaid && (
        <section class="stack" aria-labelledby="failed">
          <h2 id="failed">What failed in round {round.round}</h2>
          <div class="card padded stack rulings">
            {failed.map((verdict) => (
              <Ruling {...verdict} />
            ))}
          </div>
        </section>
      )}
      {said.length > 0 && (
        <section class="stack" aria-label="Review">
          <h2>
            What the reviewer said{" "}
            <span class="muted small">
              {plain(dotted(reviewer && describeAgent(reviewer), `round ${reviewed.round}`))}
            </span>
          </h2>
          <div class="card padded stack rulings">
            {said.map((verdict) => (
              <Ruling {...verdict} />
            ))}
            <Some of={open} first={10}>
              {(finding) => <FindingRuling {...finding} />}
            </Some>
            <Some of={guardedEdits} first={5}>
              {(edit) => <EditRuling {...edit} />}
            </Some>
          </div>
        </section>
      )}
      {said.length === 0 && round.outcome === "accepted" && <p class="muted">No reviewer has read this change.</p>}
    </>
  );
}
