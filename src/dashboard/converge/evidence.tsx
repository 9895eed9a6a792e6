// Why a round, or one verdict in it, came out as it did.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { CheckRun, IssueResult, RoundResult, SupervisorEvidence, Verdict } from "../../converge/report/result.ts";
import { describeProbes, describeUntested } from "../../converge/report/untested.ts";
import { describeWithheld } from "../../converge/report/withheld.ts";
import type { Citation, Finding } from "../../converge/review/contract.ts";
import type { FileChange, TraceEvidence } from "../../converge/trace/evidence.ts";
import { describeAgent } from "../../records/runs.ts";
import { formatDuration } from "../../system/duration.ts";
import { counted, listed } from "../../system/wording.ts";
import { runUrl, useLocation } from "../data/location.ts";
import { Badge, Mark } from "../parts/state.tsx";
import { Fold, Some, Text } from "../parts/text.tsx";
import { dotted, plain, shortHash } from "../wording.ts";

const CHANGES: Record<FileChange["kind"], string> = { add: "added", update: "changed", delete: "deleted" };

interface Props {
  runId: string;
  issue: IssueResult;
  round: RoundResult;
  /** Without one, all the evidence of the round is shown. */
  constraint?: string;
}

export function Evidence({ runId, issue, round, constraint }: Props) {
  const { outcome, worker, reviewer, tree, verdicts } = round;
  const place = { issue: issue.id, round: round.round };
  const head = useRef<HTMLElement>(null);
  const { search } = useLocation();
  // On a phone this is below the table.
  useLayoutEffect(() => {
    if (search.includes("round=")) head.current?.scrollIntoView({ block: "nearest" });
  }, [search]);
  const verdict = verdicts.find((each) => each.constraint === constraint);
  return (
    <section class="card evidence" aria-label="Evidence">
      <header ref={head}>
        <div>
          <h2>
            Round {round.round}{" "}
            <Badge state={outcome === "accepted" ? "pass" : outcome === "rejected" ? "fail" : "pending"}>
              {outcome === "accepted" ? "Accepted" : outcome === "rejected" ? "Rejected" : "Not decided"}
            </Badge>
          </h2>
          <p class="muted small">
            {dotted(
              `By ${describeAgent(worker)}`,
              reviewer && `reviewed by ${describeAgent(reviewer)}`,
              `tree ${shortHash(tree)}`,
            )}
          </p>
        </div>
        <a class="button" href={runUrl(runId, "diff", place)}>
          See the diff
        </a>
      </header>
      {constraint === undefined ? (
        <WholeRound round={round} />
      ) : (
        <>
          <div class="part">
            {verdict ? <Ruling {...verdict} /> : <p class="muted">This round has no verdict on that.</p>}
          </div>
          <Grounds round={round} constraint={constraint} kind={verdict?.kind} />
          <p class="part">
            <a href={runUrl(runId, "rounds", place)}>All the evidence of round {round.round}</a>
          </p>
        </>
      )}
    </section>
  );
}

function Part({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="part stack">
      <h3 class="label">{title}</h3>
      {children}
    </div>
  );
}

function WholeRound({ round: { verdicts, findings, stall, conflicts, evidence, batchOf } }: { round: RoundResult }) {
  const { supervisor, trace, contradictions } = evidence;
  const failed = verdicts.filter(({ verdict }) => verdict === "fail");
  return (
    <>
      {(failed.length > 0 || stall || conflicts) && (
        <Part title="What went wrong">
          {failed.map((verdict) => (
            <Ruling {...verdict} />
          ))}
          {stall && <Text>{stall}</Text>}
          {conflicts && <Text>{`The merge had conflicts in ${listed(conflicts, 10)}.`}</Text>}
        </Part>
      )}
      <Findings findings={findings} />
      {supervisor ? (
        <>
          {supervisor.strength && (
            <Part title={`Proof: ${supervisor.strength.proof}`}>
              <Text>{supervisor.strength.reason}</Text>
            </Part>
          )}
          <Checks title="Checks, in a clean checkout" checks={supervisor.checks} />
          <TestTampering {...supervisor} />
          <NewTests {...supervisor} />
          {supervisor.withheld && (
            <Part title="Withheld tests">
              <Text>{describeWithheld(supervisor.withheld).join("\n")}</Text>
            </Part>
          )}
          <Untested {...supervisor} />
          <Files {...supervisor} />
        </>
      ) : batchOf ? (
        <Part title={`Checked again in a batch of ${batchOf}`}>
          {verdicts.map((verdict) => (
            <Ruling {...verdict} />
          ))}
        </Part>
      ) : (
        <p class="part muted">The checks have yet to run.</p>
      )}
      {contradictions.length > 0 && (
        <Part title="Claims that did not hold">
          {contradictions.map(({ claim, fact }) => (
            <div class="note bad">
              <Text>{claim}</Text>
              <strong>{plain(fact)}</strong>
            </div>
          ))}
        </Part>
      )}
      {trace && <Account {...trace} />}
    </>
  );
}

/** The part of a round's evidence that one verdict rests on. */
function Grounds({ round, constraint, kind }: { round: RoundResult; constraint: string; kind?: Verdict["kind"] }) {
  const { supervisor } = round.evidence;
  if (!supervisor) return null;
  if (kind === "check") {
    return <Checks title="In a clean checkout" checks={supervisor.checks.filter(({ id }) => id === constraint)} open />;
  }
  if (constraint === "findings") return <Findings findings={round.findings} />;
  if (constraint === "goalposts" && supervisor.goalposts) return <TestTampering {...supervisor} />;
  if (constraint !== "proof") return <Files {...supervisor} />;
  return (
    <>
      <Checks title="Checks, in a clean checkout" checks={supervisor.checks} />
      <NewTests {...supervisor} />
    </>
  );
}

function Ruling({ verdict, kind, text, reason, by, citations }: Verdict) {
  return (
    <div class="ruling">
      <Mark state={verdict} />
      <div class="stack">
        <strong class={kind === "check" ? "clamped mono" : "clamped"}>{plain(text)}</strong>
        <Text>{reason}</Text>
        <Quotes citations={citations} />
        {verdict !== "not-judged" && <p class="muted small">Judged by the {by}</p>}
      </div>
    </div>
  );
}

function Quotes({ citations = [] }: { citations?: Citation[] }) {
  return citations.map(({ source, quote, verified }) => (
    <figure>
      <Text code>{quote}</Text>
      <figcaption class="muted small">{dotted(source, verified ? "quote verified" : "quote not found")}</figcaption>
    </figure>
  ));
}

function Findings({ findings }: { findings: Finding[] }) {
  if (findings.length === 0) return null;
  return (
    <Part title="The reviewer's findings">
      {findings.map(({ id, title, severity, status, path, reason, citations }) => (
        <div class="ruling">
          <Mark state={status === "resolved" ? "pass" : severity === "serious" ? "fail" : "not-judged"} silent />
          <div class="stack">
            <strong>{plain(title)}</strong>
            <Text>{reason}</Text>
            <Quotes citations={citations} />
            <p class="muted small">{dotted(id, severity, status, path)}</p>
          </div>
        </div>
      ))}
    </Part>
  );
}

type Check = CheckRun & Partial<Pick<SupervisorEvidence["checks"][number], "onBase">>;

function Checks({ title, checks, open }: { title: string; checks: Check[]; open?: boolean }) {
  if (checks.length === 0) return null;
  return (
    <Part title={title}>
      {checks.map((check) => (
        <CheckFold key={check.command} check={check} open={open} />
      ))}
    </Part>
  );
}

function CheckFold({ check, open }: { check: Check; open?: boolean }) {
  const { command, ok, ending, durationMs, output, report, onBase, rewrote, setupFailed, sandboxed } = check;
  const summary = (
    <>
      <Mark state={ok ? "pass" : "fail"} />
      <code>{plain(command)}</code>
      {report && <span class="muted small">{`${report.passed} passed, ${report.failed} failed`}</span>}
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      <p class="muted small">
        {dotted(
          `${setupFailed ? "Its set-up" : "It"} ${ending}`,
          formatDuration(durationMs),
          !sandboxed && "not sandboxed",
          onBase && `on the base it ${onBase.ending}`,
          rewrote.length > 0 && `it rewrote ${listed(rewrote)}`,
        )}
      </p>
      <Text code>{output || "No output."}</Text>
    </Fold>
  );
}

function TestTampering({ goalposts }: SupervisorEvidence) {
  if (!goalposts) return null;
  return (
    <Part title="With the edits to tests and runners undone">
      <p>
        {listed(
          goalposts.moved.map(({ path, kind }) => `${path} (${CHANGES[kind]})`),
          10,
        )}
      </p>
      {goalposts.checks.map((check) => (
        <CheckFold check={check} />
      ))}
    </Part>
  );
}

function NewTests({ newTests }: SupervisorEvidence) {
  if (!newTests) return null;
  return (
    <Part title="The change's tests, run on the base">
      <p>{listed(newTests.files, 10)}</p>
      {newTests.checks.map((check) => (
        <CheckFold check={check} />
      ))}
    </Part>
  );
}

function Untested({ untested = [], probes }: SupervisorEvidence) {
  const search = describeProbes({ untested, probes });
  if (!search) return null;
  return (
    <Part title="What no test needs">
      <Text>{[...untested.map((part) => describeUntested(part)), search].join("\n")}</Text>
    </Part>
  );
}

function Files({ filesChanged }: SupervisorEvidence) {
  return (
    <Part title={`${counted(filesChanged.length, "file")} changed`}>
      <div>
        <Some of={filesChanged} first={10}>
          {({ path, kind }) => (
            <p>
              <span class="mono">{plain(path)}</span> <span class="muted small">{CHANGES[kind]}</span>
            </p>
          )}
        </Some>
      </div>
    </Part>
  );
}

function Account({ summary, turns, toolCalls, tests, lint, build, docCitations }: TraceEvidence) {
  return (
    <Part title="The worker's own account, which proves nothing">
      {summary && <Text>{summary}</Text>}
      {[...tests, ...lint, ...build].map(({ command, output }) => (
        <Fold summary={<code>{plain(command)}</code>}>
          <Text code>{output || "No output."}</Text>
        </Fold>
      ))}
      <p class="muted small">
        {dotted(
          counted(turns, "turn"),
          counted(toolCalls, "tool call"),
          ...docCitations.map(({ cited, section }) => `cites ${cited}${section ? "" : ", which does not exist"}`),
        )}
      </p>
    </Part>
  );
}
