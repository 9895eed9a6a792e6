// What a convergence is about to do.
import type { Constraint, Issue } from "../../converge/issues/issue.ts";
import type { Plan } from "../../converge/plan/schema.ts";
import { counted, listed } from "../../system/wording.ts";
import { oneLine, paint, plain } from "../text.ts";

/** Of more than `most` issues, only what they all have in common is shown. */
export function planText(plan: Plan, most = 3): string {
  const { workers, reviewers, choseReviewers, mergeInto, maxRounds, candidates = 1 } = plan;
  const earlier = new Map(Object.entries(plan.earlier ?? {}));
  const issues = plan.issues.filter(({ id }) => !earlier.has(id));
  const settled = (isMerged: boolean) => [...earlier].flatMap(([id, { merge }]) => (!!merge === isMerged ? id : []));
  const before = Object.entries({ Merged: settled(true), Proven: settled(false) }).flatMap(([name, ids]) =>
    ids.length > 0 ? row(name, `${listed(ids, most)}, by an earlier run (--redo works on them again)`) : [],
  );
  const described = issues.map((issue) => [row(plan.verifies ? "Change" : "Issue", issue.title), ...termsOf(issue)]);
  const common = described[0]?.filter((line) => described.every((lines) => lines.includes(line))) ?? [];
  const overview = [row("Issues", `${issues.length}, which --dry-run shows in full`), ...common];
  const order = choseReviewers || reviewers.length === 1 ? "" : " (another vendor than the worker's goes first)";
  const agents = [
    row(
      "Worker",
      workers.join(", then ") + (candidates > 1 ? `, as ${candidates} candidates at once in the first round` : ""),
    ),
    ...(plan.testers ? [row("Tester", plan.testers.join(", then "))] : []),
    row("Reviewer", plan.review ? reviewers.join(choseReviewers ? ", then " : ", ") + order : "none"),
  ];
  return [
    ...(issues.length > most ? overview : described.flat()),
    ...before,
    ...accessOf(plan),
    ...(plan.verifies
      ? [...agents.slice(1), row("Commits", `${plan.base.slice(0, 12)}..${issues[0]?.id}`)]
      : [
          ...(workers.length > 0 ? agents : []),
          row("From", `${plan.base.slice(0, 12)}, in at most ${counted(maxRounds, "round")}`),
        ]),
    ...(mergeInto
      ? [row("Merge into", `${mergeInto}, with a proof of ${plan.minProof ?? "exercised"} or stronger`)]
      : []),
    ...(plan.pulls ? [row("Pull into", `${plan.pulls.target} of ${plan.pulls.url}`)] : []),
    ...plan.notices.map((notice) => `${paint("yellow", "note:", process.stderr)} ${plain(notice)}`),
  ].join("\n");
}

/** What is opened in the sandbox. */
function accessOf({ env = [], copy = [], services = [], writable, outside = [], hosts }: Plan): string[] {
  const lists = {
    Passes: env,
    Copies: copy.map(({ from }) => from),
    Reaches: services,
    Hosts: hosts ? [`only ${[...hosts, "the agents' models"].join(", ")} and the registries`] : [],
    Writes: writable,
    Reads: outside,
  };
  return Object.entries(lists).flatMap(([name, list]) => (list.length > 0 ? row(name, list.join(", ")) : []));
}

function termsOf({ setup, constraints, dependsOn }: Issue): string[] {
  return [
    ...(dependsOn ? [row("  After", dependsOn.join(", "))] : []),
    ...(setup ? [row("  Set-up", setup)] : []),
    ...constraints.map(termOf),
  ];
}

function termOf(constraint: Constraint): string {
  if (constraint.kind === "protect") return row("  Protect", constraint.glob);
  if (constraint.kind === "statement") return row("  Review", constraint.text);
  const { command, proposedFrom } = constraint;
  return row("  Check", proposedFrom ? `${command} (proposed from ${proposedFrom}; --check replaces it)` : command);
}

const row = (name: string, value: string) => `${name.padEnd(12)}${oneLine(value)}`;
