// Why a round, or one verdict in it, came out as it did.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { RoundResult, SupervisorEvidence } from "../../../converge/report/result.ts";
import { describeAgent } from "../../../records/runs.ts";
import { listed } from "../../../system/wording.ts";
import { Badge } from "../../parts/state.tsx";
import { Text } from "../../parts/text.tsx";
import { dotted, plain, shortHash } from "../../wording.ts";
import { goTo, useIssueView } from "../issue-view.ts";
import { hasDiff } from "../reading.ts";
import { WithCode } from "../with-code.tsx";
import { outcomeOf } from "../words.ts";
import { Account, Contradictions } from "./account.tsx";
import { Files, Flags, Untested, Withheld } from "./change.tsx";
import { Checks, NewTests, TestTampering } from "./checks.tsx";
import { Part } from "./part.tsx";
import { FindingRuling, Ruling } from "./rulings.tsx";

/** Without a `constraint`, all the evidence of the round is shown. */
export function Evidence({ round, constraint }: { round: RoundResult; constraint?: string }) {
  const { worker, reviewer, commit } = round;
  const { view, urlWith, diffUrl } = useIssueView();
  const head = useRef<HTMLElement>(null);
  // On a phone this is below the table.
  useLayoutEffect(() => {
    if (view.evidence) head.current?.scrollIntoView({ block: "nearest" });
  }, [view.evidence, constraint]);
  const [state, words] = outcomeOf(round);
  return (
    <section class="card evidence" aria-label="Evidence">
      <header ref={head}>
        <div>
          <h3>
            Round {round.round} <Badge state={state}>{words}</Badge>
          </h3>
          <p class="muted small">
            {plain(
              dotted(
                shortHash(commit),
                worker.engine !== "none" && `by ${describeAgent(worker)}`,
                reviewer && `reviewed by ${describeAgent(reviewer)}`,
              ),
            )}
          </p>
        </div>
        {hasDiff(round) && (
          <a class="button" href={diffUrl({ round: round.round })} onClick={() => goTo("changes")}>
            See the diff
          </a>
        )}
      </header>
      {constraint === undefined ? (
        <WholeRound {...round} />
      ) : (
        <>
          <OneVerdict round={round} constraint={constraint} />
          <p class="part">
            <a href={urlWith({ constraint: undefined })}>All the evidence of round {round.round}</a>
          </p>
        </>
      )}
    </section>
  );
}

function WholeRound({ verdicts, findings, stall, conflicts, evidence, batchOf }: RoundResult) {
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
        <Supervised {...supervisor} />
      ) : batchOf ? (
        <Part title={batchOf > 1 ? `Checked again in a batch of ${batchOf}` : "Checked again before it was merged"}>
          {verdicts.map((verdict) => (
            <Ruling {...verdict} />
          ))}
        </Part>
      ) : (
        <p class="part muted">The checks have not run on it.</p>
      )}
      <Contradictions contradictions={contradictions} />
      {trace && <Account {...trace} />}
    </>
  );
}

function Supervised(evidence: SupervisorEvidence) {
  const { strength, checks } = evidence;
  return (
    <>
      {strength && (
        <Part title={`Proof: ${strength.proof}`}>
          <WithCode>{strength.reason}</WithCode>
        </Part>
      )}
      <Checks title="Checks, in a clean checkout" checks={checks} />
      <TestTampering {...evidence} />
      <NewTests {...evidence} />
      <Withheld {...evidence} />
      <Flags {...evidence} />
      <Untested {...evidence} />
      <Files {...evidence} />
    </>
  );
}

function Findings({ findings }: Pick<RoundResult, "findings">) {
  if (findings.length === 0) return null;
  return (
    <Part title="The reviewer's findings">
      {findings.map((finding) => (
        <FindingRuling {...finding} />
      ))}
    </Part>
  );
}

function OneVerdict({ round, constraint }: { round: RoundResult; constraint: string }) {
  const verdict = round.verdicts.find((each) => each.constraint === constraint);
  if (!verdict) return <p class="part muted">This round has no verdict on that.</p>;
  return (
    <>
      <Part title={verdict.verdict === "not-judged" ? "Not judged" : `Judged by the ${verdict.by}`}>
        <Ruling {...verdict} />
      </Part>
      <Grounds round={round} constraint={constraint} isCheck={verdict.kind === "check"} />
    </>
  );
}

/** The part of a round's evidence that one verdict rests on. */
function Grounds({ round, constraint, isCheck }: { round: RoundResult; constraint: string; isCheck: boolean }) {
  const { supervisor } = round.evidence;
  if (!supervisor) return null;
  if (isCheck) {
    return <Checks title="In a clean checkout" checks={supervisor.checks.filter(({ id }) => id === constraint)} open />;
  }
  if (constraint === "findings") return <Findings findings={round.findings} />;
  if (constraint === "withheld") return <Withheld {...supervisor} />;
  if (constraint === "goalposts" && supervisor.goalposts) return <TestTampering {...supervisor} />;
  if (constraint !== "proof") return <Files {...supervisor} />;
  return (
    <>
      <Checks title="Checks, in a clean checkout" checks={supervisor.checks} />
      <NewTests {...supervisor} />
    </>
  );
}
