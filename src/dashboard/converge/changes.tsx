// The diff of the round that is being read, or two candidates beside each other.
import { counted } from "../../system/wording.ts";
import { Mark } from "../parts/state.tsx";
import { Candidates } from "./candidates.tsx";
import { Diff } from "./diff/diff.tsx";
import type { OfIssue } from "./issue-page.tsx";
import { useIssueView } from "./issue-view.ts";
import { hasDiff, type Reading } from "./reading.ts";
import { outcomeOf } from "./words.ts";

export function Changes({ runId, issue, reading }: OfIssue & { reading: Reading }) {
  const { view, diffUrl } = useIssueView();
  const { round: shown, newest, onDrawn } = reading;
  const { candidates = [], winner = 1 } = issue;
  const rounds = issue.rounds.filter(hasDiff);
  const rival = candidates.find(({ rank }) => rank === 2) ?? candidates.find(({ candidate }) => candidate !== winner);
  const isComparing = !shown && rival !== undefined;
  if (!shown && !isComparing) return null;
  const pair = { left: view.left ?? winner, right: view.right ?? rival?.candidate };
  return (
    <section class="stack" aria-label="Diff">
      <div class="page-head">
        <h2 id="changes" tabIndex={-1}>
          {isComparing ? "Candidates" : "The change"}
        </h2>
        {(rounds.length > 1 || (rival && rounds.length > 0)) && (
          <nav class="choices" aria-label="Versions of the change">
            {rounds.map((each) => (
              <a
                href={diffUrl({ round: each.round })}
                aria-current={each.commit === shown?.commit && each.round === shown.round}
              >
                <Mark state={outcomeOf(each)[0]} />
                Round {each.round}
                {each === newest && rounds.length > 1 && (
                  <span class="muted">{issue.state === "merged" ? "merged" : "on the branch"}</span>
                )}
              </a>
            ))}
            {rival && (
              <a href={diffUrl(pair)} aria-current={isComparing}>
                Compare {counted(candidates.length, "candidate")}
              </a>
            )}
          </nav>
        )}
      </div>
      {shown ? (
        <Diff
          key={shown.commit}
          runId={runId}
          issue={issue}
          of={shown}
          takesComments={issue.actions.includes("revise")}
          onDrawn={onDrawn}
        />
      ) : (
        <Candidates runId={runId} issue={issue} {...pair} />
      )}
    </section>
  );
}
