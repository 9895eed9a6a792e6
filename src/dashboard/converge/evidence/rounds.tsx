// An issue's constraints against its rounds. Each cell opens its evidence.
import type { IssueResult, Requirement } from "../../../converge/report/result.ts";
import { Mark } from "../../parts/state.tsx";
import { plain, wordsFor } from "../../wording.ts";
import { useIssueView } from "../issue-view.ts";
import { Evidence } from "./evidence.tsx";

const KINDS: Record<Requirement["kind"], string> = {
  check: "Check",
  statement: "Statement",
  protect: "Protected files",
  rule: "Rule",
};

/** `shown` is the round whose diff is being read. */
export function Rounds({ issue, shown }: { issue: IssueResult; shown?: number }) {
  const { evidence = shown, constraint } = useIssueView().view;
  const round = issue.rounds.find((each) => each.round === evidence) ?? issue.rounds.at(-1);
  if (!round) return null;
  const hasTable = issue.rounds.length > 1 || round.verdicts.length > 0;
  return (
    <section class="stack" aria-label="Rounds">
      <h2 id="rounds" tabIndex={-1}>
        Rounds and their evidence
      </h2>
      <div class={hasTable ? "split even" : undefined}>
        {hasTable && <Matrix issue={issue} open={round.round} constraint={constraint} />}
        <Evidence key={round.round} round={round} constraint={constraint} />
      </div>
    </section>
  );
}

function Matrix({ issue, open, constraint }: { issue: IssueResult; open: number; constraint?: string }) {
  const { urlWith } = useIssueView();
  const urlOf = (evidence: number, constraint?: string) => urlWith({ evidence, constraint });
  // An earlier round may have been held to something that the last was not.
  const rows = new Map<string, Omit<Requirement, "id">>(issue.constraints.map((each) => [each.id, each]));
  for (const verdict of issue.rounds.flatMap(({ verdicts }) => verdicts)) {
    if (!rows.has(verdict.constraint)) rows.set(verdict.constraint, verdict);
  }
  return (
    <div class="card scrolls">
      <table class="matrix">
        <thead>
          <tr>
            <th scope="col">Constraint</th>
            {issue.rounds.map(({ round, kind, worker }) => (
              <th scope="col">
                <a href={urlOf(round)} aria-current={round === open && constraint === undefined}>
                  Round {round}
                  <span class="muted">{kind === "merge" ? "merge" : (worker.seat ?? worker.engine)}</span>
                </a>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {[...rows].map(([id, { kind, text }]) => (
            <tr>
              <th scope="row">
                <span class={kind === "check" ? "clamped mono" : "clamped"}>{plain(text)}</span>
                <span class="muted small">{KINDS[kind]}</span>
              </th>
              {issue.rounds.map(({ round, verdicts, outcome }) => {
                const state =
                  verdicts.find((each) => each.constraint === id)?.verdict ?? (outcome ? "not-judged" : "pending");
                return (
                  <td>
                    <a
                      href={urlOf(round, id)}
                      aria-label={`Round ${round}, ${text}: ${wordsFor(state)}`}
                      aria-current={round === open && id === constraint}
                      data-stop
                    >
                      <Mark state={state} silent />
                    </a>
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
