// One issue or run of the overview, with the act that it needs.
import type { Cause, OverviewRow } from "../../operations/overview/types.ts";
import { CAUSES, describeCost, repositoryName } from "../../operations/overview/wording.ts";
import { withLocalTimes } from "../../system/duration.ts";
import { PROOFS } from "../converge/words.ts";
import { post } from "../data/api.ts";
import { ActionButton, AskFirst } from "../parts/actions.tsx";
import { ForgeLink } from "../parts/forge-link.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Mark } from "../parts/state.tsx";
import { Clock } from "../parts/time.tsx";
import { Resume } from "../run/controls.tsx";
import { Question } from "../runs/question.tsx";
import { plain, type State, toneOf } from "../wording.ts";
import { rowUrl } from "./row-url.ts";

/** The state whose colour and shape each has. */
const LOOKS: Record<Cause, State> = {
  question: "waiting-approval",
  approval: "waiting-approval",
  budget: "paused",
  paused: "paused",
  "no-owner": "paused",
  "not-merged": "paused",
  failed: "failed",
  ready: "ready",
  merged: "finished",
  working: "running",
  waiting: "waiting",
  queued: "pending",
  finished: "finished",
  gone: "cancelled",
  closed: "cancelled",
};

/** What a person does on the issue's own page, where the change is shown. */
const NEXT: Partial<Record<Cause, string>> = { question: "Answer", ready: "Review", "not-merged": "Review" };

export function Row({ row }: { row: OverviewRow }) {
  const { cause, title, repository, source, proof, pull, cost, branch, at, runId, issue, requests } = row;
  const { section } = CAUSES[cause];
  const url = rowUrl(row);
  const next = issue !== undefined && NEXT[cause];
  return (
    <article class={`item ${cause}-item`} aria-label={plain(title)}>
      <Mark state={LOOKS[cause]} silent />
      <div class="item-text">
        <h3>
          <a href={url ?? source?.url} {...(!url && ELSEWHERE)} data-stop>
            {plain(title)}
          </a>
        </h3>
        {!requests && <Why row={row} />}
        <p class="item-facts muted small">
          <span title={repository}>{plain(repositoryName(repository))}</span>
          {source && <ForgeLink url={source.url}>{`#${source.number}`}</ForgeLink>}
          {issue === undefined && runId && <span>run {plain(runId)}</span>}
          {proof && (
            <span class={`proof-${proof}`} title={PROOFS[proof].meaning}>
              Proof: {proof}
            </span>
          )}
          {pull && <ForgeLink url={pull.url}>{`Pull request #${pull.number}`}</ForgeLink>}
          {describeCost(cost) && <span>{describeCost(cost)}</span>}
          {branch && <span class="wide-only">{plain(branch)}</span>}
          {section !== "queued" && section !== "working" && (
            <span class="wide-only">
              <Clock at={at} />
            </span>
          )}
        </p>
      </div>
      <div class="buttons">
        {next && url && (
          <a class={cause === "question" ? "button primary" : "button"} href={url}>
            {next}
          </a>
        )}
        {row.feedbackUrl && !next && (
          <ForgeLink url={row.feedbackUrl} class="button">
            {cause === "question" ? "Answer on the forge" : "Comment to retry"}
          </ForgeLink>
        )}
        {runId !== undefined && <Acts row={row} runId={runId} />}
      </div>
      {runId !== undefined &&
        requests?.map((request) => <Question key={`${request.scope}:${request.nodeId}`} runId={runId} {...request} />)}
    </article>
  );
}

function Why({ row: { cause, reason } }: { row: OverviewRow }) {
  const { section, label } = CAUSES[cause];
  if (cause === "question")
    return (
      <div class="item-question">
        <Markdown text={reason} />
      </div>
    );
  if (!reason) return null;
  const pieces = plain(withLocalTimes(reason)).split(/`([^`\n]+)`/);
  return (
    <p class="item-reason muted">
      {section === "needsYou" && <strong class={toneOf(LOOKS[cause])}>{label}: </strong>}
      {pieces.map((piece, at) => (at % 2 ? <code>{piece}</code> : piece))}
    </p>
  );
}

const ELSEWHERE = { target: "_blank", rel: "noreferrer" };

function Acts({ row, runId }: { row: OverviewRow; runId: string }) {
  const { actions, run, title } = row;
  // It is the run that is held up, and not this one issue.
  const issue = run ? undefined : row.issue;
  const retry = () => post("/runs/:runId/retry", { issue }, runId);
  const close = () => post("/runs/:runId/close", { issue, wholeRun: issue === undefined }, runId);
  return (
    <>
      {actions.includes("retry") && <ActionButton work={retry}>Retry</ActionButton>}
      {actions.includes("resume") && run && <Resume run={run} />}
      {actions.includes("close") && (
        <AskFirst label="Close" title={`Close “${plain(title)}”?`} confirm="Close it" danger work={close}>
          <p>
            {run ? "Its run does no more work. What has finished is kept." : "It gets no more work, and is not merged."}
          </p>
        </AskFirst>
      )}
    </>
  );
}
