// One issue of a convergence: where a person reviews its change and finishes it.
import { useEffect, useRef } from "preact/hooks";
import type { IssueResult } from "../../converge/report/result.ts";
import { useLive } from "../data/live.ts";
import { runUrl, useTitle } from "../data/location.ts";
import { ForgeLink } from "../parts/forge-link.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Empty, Fold, Loaded } from "../parts/text.tsx";
import { plain } from "../wording.ts";
import { Changes } from "./changes.tsx";
import { Rounds } from "./evidence/rounds.tsx";
import { Feedback } from "./feedback.tsx";
import { goTo, type Part, useIssueView } from "./issue-view.ts";
import { useReading } from "./reading.ts";
import { Review } from "./review.tsx";
import { Standing } from "./standing.tsx";

export interface OfIssue {
  runId: string;
  issue: IssueResult;
}

/** It opens at `part`, or else at its top. */
export function IssuePage({ runId, issueId, part }: { runId: string; issueId?: string; part?: Part }) {
  const { view } = useIssueView();
  const run = useLive("/runs/:runId/converge", { runId });
  const issue = run.data?.issues.find(({ id }) => id === (issueId ?? view.issue ?? id));
  useTitle(issue?.title ?? "Issue");
  return (
    <Loaded from={run}>
      {({ runId }) =>
        issue ? (
          <Issue key={issue.id} runId={runId} issue={issue} part={part} />
        ) : (
          <Empty title="This run has no such issue">
            <a href={runUrl(runId)}>See its issues</a>
          </Empty>
        )
      }
    </Loaded>
  );
}

function Issue({ part, ...props }: OfIssue & { part?: Part }) {
  const reading = useReading(props.issue);
  // The diff is drawn last, and moves what is below it.
  const isDrawn = reading.onScreen !== undefined;
  const hasArrived = useRef(false);
  useEffect(() => {
    if (part && !hasArrived.current) goTo(part);
    hasArrived.current ||= isDrawn;
  }, [part, isDrawn]);
  return (
    <>
      <Head {...props} />
      <Standing {...props} reading={reading} />
      {reading.round && <Review issue={props.issue} round={reading.round} />}
      <Changes {...props} reading={reading} />
      <Feedback {...props} />
      <Rounds issue={props.issue} shown={reading.round?.round} />
    </>
  );
}

function Head({ runId, issue: { id, title, body, source, rounds } }: OfIssue) {
  const [first = "", ...rest] = body.trim().split("\n");
  const more = (first.replace(/^#+ /, "").trim() === title ? rest.join("\n") : body).trim();
  return (
    <header class="issue-head">
      <p class="muted small">
        <a href={runUrl(runId)}>Run {runId}</a> · {id}
        {source && (
          <>
            {" · "}
            <ForgeLink url={source.url}>{`Issue #${source.number}`}</ForgeLink>
          </>
        )}
      </p>
      <h1>{plain(title)}</h1>
      {more && (
        <Fold summary={<span class="muted">What was asked</span>} open={rounds.length === 0}>
          <div class="card padded">
            <Markdown text={more} />
          </div>
        </Fold>
      )}
    </header>
  );
}
