// Words for what became of a tester's tests, for the report and the dashboard.
import type { WithheldEvidence, WithheldTest } from "../withheld/record.ts";
import type { IssueResult } from "./result.ts";

type Quote = (text: string) => string;

/** The last word on them, since a ruling may have come after the best round. */
export const lastWithheldOf = ({ rounds }: IssueResult) =>
  rounds.findLast(({ evidence }) => evidence.supervisor?.withheld)?.evidence.supervisor?.withheld;

/** A line for each test. `code` marks a path, and `text` what an agent or a check has said. */
export function describeWithheld({ tests, problem }: WithheldEvidence, code: Quote = String, text: Quote = String) {
  const fateOf = ({ path, status, reason = "", joinedAs, edit }: WithheldTest) => {
    const joined = joinedAs && `joined the change${joinedAs === path ? "" : ` as ${code(joinedAs)}`}`;
    if (joined && edit)
      return `${joined}, but round ${edit.round} ${edit.kind === "delete" ? "deleted" : "edited"} it.`;
    if (joined) return `passes, and ${joined}.`;
    if (status === "passed") return "passes, and has not joined the change.";
    if (status === "not-run") return "has not been run on the change.";
    return `${status === "failed" ? "fails" : "was dropped"}. ${text(reason)}`;
  };
  const lines = tests.map((test) => {
    const { path, dispute, ruling } = test;
    const answer = ruling === undefined ? "No reviewer ruled on that." : `The reviewer said: "${text(ruling)}"`;
    return `${code(path)} ${fateOf(test)}${dispute ? ` The worker disputed it: "${text(dispute)}" ${answer}` : ""}`;
  });
  return problem ? [problem, ...lines] : lines;
}
