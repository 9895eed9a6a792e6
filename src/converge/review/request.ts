// What the reviewer is shown of a round.

import { counted } from "../../system/wording.ts";
import type { Section } from "../architecture/sections.ts";
import { describeReport } from "../checks/test-output.ts";
import { describeFlag } from "../proof/flags/flag.ts";
import type { SupervisorEvidence } from "../records.ts";
import { describeNewTests } from "../report/report.ts";
import { describeProbes, describeUntested } from "../report/untested.ts";
import type { Repository } from "../repository.ts";
import { type Round, sinceRevision } from "../round.ts";
import type { TraceEvidence } from "../trace/evidence.ts";
import { withheldInputs } from "../withheld/dispute.ts";
import { transcriptOf } from "../work/prompt.ts";
import type { ReviewInput, ReviewRequest } from "./contract.ts";

export async function reviewRequestFor(
  repository: Repository,
  round: Round,
  sections: Section[],
): Promise<ReviewRequest> {
  const { issue, work, checks, earlier } = round;
  if (!checks) throw new Error(`Round ${round.number} of ${issue.id} came to its review before its checks.`);
  const { base, commit, tree, evidence, contradictions, edits } = checks;
  const last = earlier.findLast(({ review }) => review);
  // On another base, the difference between the two trees is mostly other people's work.
  // And feedback may ask for more of code that has not changed.
  const since = last?.checks?.base === base && sinceRevision(round).includes(last) ? last.checks.commit : undefined;
  await repository.obtain(base, commit, since ?? base);
  const withheld = withheldInputs(round);
  return {
    issue,
    constraints: issue.constraints.filter((constraint) => constraint.kind === "statement"),
    tree,
    diff: await repository.diff(base, commit),
    repository: repository.root,
    confidential: withheld.length > 0,
    evidence: [...inputsOf(evidence), ...withheld, ...(work ? [traceInput(work.trace)] : [])],
    contradictions,
    edits,
    sections,
    previous: last?.review && { review: last.review, diff: since && (await repository.diff(since, commit)) },
  };
}

function inputsOf(evidence: SupervisorEvidence): ReviewInput[] {
  const { checks, goalposts, newTests, strength, flags, untested = [], probes } = evidence;
  const inputs = checks.map((run) => ({
    id: run.id,
    title: `A check, in a clean checkout of the change. Without the change it ${run.onBase?.ending}`,
    text: transcriptOf(run),
  }));
  if (goalposts) {
    const edits = goalposts.moved.map(({ path, kind }) => `${kind} ${path}`);
    const title = "The checks on the changed code, with the base's tests and runners";
    inputs.push({ id: "goalposts", title, text: [...edits, ...goalposts.checks.map(transcriptOf)].join("\n") });
  }
  if (newTests) {
    const text = [describeNewTests(newTests), ...newTests.checks.map(transcriptOf)];
    inputs.push({ id: "new-tests", title: "The checks on the base, with the change's tests", text: text.join("\n") });
  }
  if (strength)
    inputs.push({ id: "strength", title: "How much the checks show", text: `${strength.proof}: ${strength.reason}` });
  if (flags) {
    const title = "Changed lines that may pass the checks without doing the job. Patterns found them, so judge each";
    inputs.push({ id: "flags", title, text: flags.map((flag) => `${describeFlag(flag)}\n  ${flag.text}`).join("\n") });
  }
  const search = describeProbes({ untested, probes });
  if (search) {
    const title =
      "What no test needs. The checks do not vouch for these lines, so read them. By itself it is no defect";
    inputs.push({
      id: "untested",
      title,
      text: [search, ...untested.map((part) => describeUntested(part))].join("\n"),
    });
  }
  return inputs.map((input) => ({ ...input, from: "supervisor" }));
}

/** The worker's side of the story. */
function traceInput(trace: TraceEvidence): ReviewInput {
  const runs: TraceEvidence["tests"] = [...trace.build, ...trace.lint, ...trace.tests];
  const lines = [
    `${counted(trace.turns, "turn")}, ${counted(trace.toolCalls, "tool call")}`,
    ...trace.filesChanged.map(({ path, kind }) => `${kind} ${path}`),
    ...runs.map(({ command, ok, report }) => {
      const outcome = ok === undefined ? "did not finish" : ok ? "passed" : "failed";
      return `Ran \`${command}\`, which ${outcome}${report ? ` (${describeReport(report)})` : ""}`;
    }),
    ...trace.docCitations.map(({ cited, section }) =>
      section ? `Cited ${section}` : `Cited ${cited}, which is invented`,
    ),
    `Its last message:\n${trace.summary}`,
  ];
  const title = "What the worker did and said, by its own trace";
  return { id: "trace", title, from: "worker", text: lines.join("\n") };
}
