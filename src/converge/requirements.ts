// Everything that must hold before an issue has converged.
import type { Issue } from "./issues/issue.ts";
import type { Examination, Plan, Requirement, Verdict } from "./records.ts";

const rule = (id: string, text: string): Requirement => ({ id, kind: "rule", text });

export const RULES = {
  change: rule("change", "There is a change, and it is what was checked"),
  goalposts: rule("goalposts", "Tests and their runners are not weakened"),
  proof: rule("proof", "A check or a new test fails without the change"),
  findings: rule("findings", "No serious finding is open"),
};

/** The issue's own constraints, and the rules that apply to them. A check's text is its command. */
export function requirementsOf(plan: Plan, issue: Issue): Requirement[] {
  const own = issue.constraints.map((constraint): Requirement => {
    const { id, kind } = constraint;
    if (kind === "check") return { id, kind, text: constraint.command };
    return { id, kind, text: kind === "protect" ? `${constraint.glob} is left alone` : constraint.text };
  });
  const ofKind = (kind: Requirement["kind"]) => own.filter((each) => each.kind === kind);
  return [
    RULES.change,
    ...ofKind("protect"),
    ...ofKind("check"),
    ...(ofKind("check").length > 0 ? [RULES.goalposts] : []),
    ...(plan.review ? [...ofKind("statement"), RULES.findings] : [RULES.proof]),
  ];
}

export function checksOf(issue: Issue): { id: string; command: string }[] {
  return issue.constraints.filter((constraint) => constraint.kind === "check");
}

/** A merged tree must also pass the checks of the issues that have landed in it. */
export function withChecksOf(landed: readonly Issue[], issue: Issue): Issue {
  const constraints = [...issue.constraints];
  const known = new Set(checksOf(issue).map(({ command }) => command));
  for (const other of landed) {
    for (const { id, command } of checksOf(other)) {
      if (!known.has(command)) constraints.push({ kind: "check", id: `${other.id}/${id}`, command });
      known.add(command);
    }
  }
  const setups = new Set([issue, ...landed].flatMap(({ setup }) => setup ?? []));
  const setup = setups.size > 1 ? [...setups].map((command) => `(${command}\n)`).join(" && ") : [...setups][0];
  return { ...issue, setup, constraints };
}

/** No reviewer's tokens go on a round that has already failed, and no tree is put to the reviewer twice. */
export function needsReview(plan: Plan, { verdicts, repeats }: Examination): boolean {
  return plan.review && repeats === undefined && verdicts.every(({ verdict }) => verdict !== "fail");
}

/** The barrier. A verdict that is missing, or is for another tree, counts as "no". */
export function allHold(requirements: readonly Requirement[], verdicts: readonly Verdict[], tree: string): boolean {
  return requirements.every(({ id }) => {
    const own = verdicts.filter(({ constraint }) => constraint === id);
    return own.length > 0 && own.every((each) => each.verdict === "pass" && each.tree === tree);
  });
}
