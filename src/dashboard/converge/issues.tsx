// What the two tabs of a convergence share: following it, and choosing one of its issues.
import type { ComponentChildren } from "preact";
import type { ConvergeResult, IssueResult } from "../../converge/report/result.ts";
import { hasEnded } from "../../records/runs.ts";
import { useLive } from "../data/live.ts";
import { type RunTab, runUrl, useParameter } from "../data/location.ts";
import { Mark } from "../parts/state.tsx";
import { Loaded } from "../parts/text.tsx";
import type { State } from "../wording.ts";

export function issueStatusOf({ status, state, current, waitsFor }: IssueResult, run: ConvergeResult): [State, string] {
  if (status === "converged") return ["pass", "Converged"];
  if (!current || hasEnded(run.status)) return ["fail", "Not converged"];
  if (waitsFor) return ["pending", `Waits for ${waitsFor.join(", ")}`];
  if (state === "queued" && current.step !== "baseline") return ["pending", "Queued"];
  if (current.step === "answer") return ["waiting-approval", "Waiting for an answer"];
  return [run.status, current.step === "baseline" ? "Checking the base" : `Round ${current.round}: ${current.step}`];
}

interface Props {
  runId: string;
  tab: RunTab;
  children(issue: IssueResult, run: ConvergeResult): ComponentChildren;
}

export function WithIssue({ runId, tab, children }: Props) {
  const chosen = useParameter("issue");
  return (
    <Loaded from={useLive("/runs/:runId/converge", { runId })}>
      {(run) => {
        const issue = run.issues.find(({ id }) => id === chosen) ?? run.issues[0];
        return (
          <>
            {run.issues.length > 1 && (
              <nav class="choices" aria-label="Issues">
                {run.issues.map((each) => (
                  <a href={runUrl(runId, tab, { issue: each.id })} aria-current={each === issue}>
                    <Mark state={issueStatusOf(each, run)[0]} />
                    {each.id}
                  </a>
                ))}
              </nav>
            )}
            {issue && children(issue, run)}
          </>
        );
      }}
    </Loaded>
  );
}
