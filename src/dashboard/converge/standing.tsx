// The top of an issue's page: how it stands, what can be done about it, and the facts to decide on.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { IssueResult } from "../../converge/report/result.ts";
import { counted } from "../../system/wording.ts";
import { runUrl } from "../data/location.ts";
import { ForgeLink } from "../parts/forge-link.tsx";
import { Mark } from "../parts/state.tsx";
import { Problem } from "../parts/text.tsx";
import { dotted, formatSpend, formatTokens, plain, shortHash, toneOf } from "../wording.ts";
import { useActs } from "./acts.tsx";
import { Question } from "./feedback.tsx";
import type { OfIssue } from "./issue-page.tsx";
import { NextUp } from "./next-up.tsx";
import type { Reading } from "./reading.ts";
import { WithCode } from "./with-code.tsx";
import { markOf, PROOFS } from "./words.ts";

const OFF_YOUR_HANDS: IssueResult["standing"]["kind"][] = ["merged", "closed", "landing", "verified"];

export function Standing({ runId, issue, reading }: OfIssue & { reading: Reading }) {
  const { standing, actions, current, failedTask, feedbackUrl } = issue;
  const { buttons, next, dialog, error, pending } = useActs({ runId, issue, reading });
  const [head, isAbove] = useIsAbove();
  const mark = markOf(issue);
  const isAsking = actions.includes("answer");
  const opened = useRef(standing.kind);
  const task = failedTask ?? (standing.kind === "ready" || feedbackUrl ? undefined : current?.nodeId);
  return (
    <>
      <section id="standing" tabIndex={-1} class={`card standing ${toneOf(mark)}`} aria-label="Standing">
        <div class="stack padded">
          <div class="page-head" ref={head}>
            <div class="ruling" aria-live="polite">
              <Mark state={mark} silent />
              <div class="stack">
                <h2>{standing.label}</h2>
                {!isAsking && <WithCode>{standing.detail}</WithCode>}
                {task && !isAsking && (
                  <p class="small">
                    <a href={runUrl(runId, "", { task: `:${task}` })}>
                      {failedTask ? "See the task that failed" : "Follow the work"}
                    </a>
                  </p>
                )}
              </div>
            </div>
            {!isAsking && (
              <div class="buttons">
                <OnTheForge {...issue} />
                {buttons}
              </div>
            )}
          </div>
          {isAsking && (
            <Question runId={runId} issue={issue}>
              {buttons}
            </Question>
          )}
          <NotNewest {...reading} />
          {pending && <WithCode muted>{pending}</WithCode>}
          <Problem>{error}</Problem>
          {error && issue.pull?.url && (
            <p>
              <ForgeLink url={issue.pull.url}>Go to the pull request</ForgeLink>
            </p>
          )}
        </div>
        <Facts {...issue} />
        {(OFF_YOUR_HANDS.includes(standing.kind) || standing.kind !== opened.current || issue.pull?.sent) && (
          <NextUp runId={runId} issue={issue} />
        )}
      </section>
      {isAbove && (
        <aside class="standing-bar" aria-label="Standing, in short">
          <Mark state={mark} silent />
          <strong>{standing.label}</strong>
          <span class="muted wide-only">{plain(issue.title)}</span>
          {next}
        </aside>
      )}
      {dialog}
    </>
  );
}

/** The next step of a watcher's issue, where that cannot be taken here. */
function OnTheForge({ feedbackUrl, standing: { kind }, actions }: IssueResult) {
  const isMergedThere = (kind === "ready" || kind === "not-merged") && !actions.includes("merge");
  if (!feedbackUrl || !(kind === "failed" || isMergedThere)) return null;
  return (
    <ForgeLink url={feedbackUrl} class="button primary">
      {kind === "failed" ? "Comment to retry" : "Review on the forge"}
    </ForgeLink>
  );
}

/** Whether an element has been scrolled off the top of the window. */
function useIsAbove() {
  const element = useRef<HTMLDivElement>(null);
  const [isAbove, setIsAbove] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => {
      setIsAbove((entries.at(-1)?.boundingClientRect.bottom ?? 0) < 0);
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, isAbove] as const;
}

function NotNewest({ round, newest, isOutdated }: Reading) {
  if (!round || !newest || round.commit === newest.commit) return null;
  const [shown, now] = [round, newest].map(({ commit }) => `\`${shortHash(commit)}\``);
  return (
    <div class="note waiting" role="status">
      <WithCode>
        {isOutdated
          ? `The change has moved on to ${now}. This page still shows ${shown}.`
          : `This page shows round ${round.round}, ${shown}. The change is ${now}.`}
      </WithCode>
    </div>
  );
}

function Facts(issue: IssueResult) {
  const { proof, commit, branch, usage, partlyPriced, pull, rounds, bestRound, verifies, feedbackUrl } = issue;
  const { untested = [], flags = [] } = rounds.find(({ round }) => round === bestRound)?.evidence.supervisor ?? {};
  const doubts = dotted(
    untested.length > 0 && counted(untested.length, "untested part"),
    flags.length > 0 && counted(flags.length, "flagged line"),
  );
  const tokens = (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  const unpriced =
    partlyPriced || rounds.some(({ kind, reviewer }) => kind === "work" || reviewer) ? "Unknown" : "None";
  if (rounds.length === 0 && tokens === 0) return null;
  return (
    <dl class="part issue-facts">
      <Fact name="Proof" more={proof && PROOFS[proof].meaning}>
        {proof ? PROOFS[proof].name : "Not proven"}
        {proof && doubts && <span class="muted"> · {doubts}</span>}
      </Fact>
      {commit && (
        <Fact name="Commit" more={branch}>
          <code>{shortHash(commit)}</code>
        </Fact>
      )}
      {(!verifies || rounds.some(({ reviewer }) => reviewer)) && (
        <Fact
          name={feedbackUrl ? "Cost of this run" : "Cost"}
          more={dotted(counted(rounds.length, "round"), tokens > 0 && `${formatTokens(tokens)} tokens`)}
        >
          {usage.costUsd === undefined ? unpriced : formatSpend(usage.costUsd, partlyPriced)}
        </Fact>
      )}
      {pull?.url && (
        <Fact name="Pull request" more={dotted(pull.state, `into ${pull.target}`)}>
          <ForgeLink url={pull.url}>{`#${pull.number}`}</ForgeLink>
        </Fact>
      )}
    </dl>
  );
}

function Fact({ name, more, children }: { name: string; more?: string | null; children: ComponentChildren }) {
  return (
    <div>
      <dt class="muted small">{name}</dt>
      <dd>
        <strong>{children}</strong>
        {more && <p class="muted small">{more}</p>}
      </dd>
    </div>
  );
}
