// Everything that must hold before an issue has converged.
import type { Issue } from "./issues/issue.ts";
import { PROOFS } from "./options.ts";
import type { Plan } from "./plan/schema.ts";
import type { CheckedRound, Requirement, Strength, Verdict } from "./records.ts";

const rule = (id: string, text: string): Requirement => ({ id, kind: "rule", text });

export const RULES = {
  change: rule("change", "There is a change, and it is what was checked"),
  /** It has a verdict only when it is broken. */
  secrets: rule("secrets", "The change adds no secret"),
  /** It has a verdict only while there are any. */
  withheld: rule("withheld", "The withheld tests pass"),
  testTampering: rule("goalposts", "Tests and their runners are not weakened"),
  proof: rule("proof", "A check or a new test fails without the change"),
  /** It takes the place of `proof` for a commit that is only verified, which may be a refactoring. */
  strength: rule("proof", "The proof is strong enough"),
  findings: rule("findings", "No serious finding is open"),
};

export function ownRequirementsOf(issue: Issue): Requirement[] {
  return issue.constraints.map((constraint): Requirement => {
    const { id, kind } = constraint;
    if (kind === "check") return { id, kind, text: constraint.command };
    return { id, kind, text: kind === "protect" ? `${constraint.glob} is left alone` : constraint.text };
  });
}

/** The issue's own constraints, and the rules that apply to them. A check's text is its command. `guarded`: an edit needs approval. */
export function requirementsOf(plan: Plan, issue: Issue, guarded = false): Requirement[] {
  const own = ownRequirementsOf(issue);
  const ofKind = (kind: Requirement["kind"]) => own.filter((each) => each.kind === kind);
  return [
    RULES.change,
    ...ofKind("protect"),
    ...ofKind("check"),
    ...(guarded || ofKind("check").length > 0 ? [RULES.testTampering] : []),
    ...(!plan.review || (plan.verifies && plan.minProof) ? [plan.verifies ? RULES.strength : RULES.proof] : []),
    ...(plan.review ? [...ofKind("statement"), RULES.findings] : []),
  ];
}

/** Why a proof is weaker than the plan asks for, if it is. */
export function whyTooWeak(
  { minProof }: Pick<Plan, "minProof">,
  { proof, reason, changesSource }: Strength,
): string | undefined {
  const least = minProof ?? (changesSource ? "exercised" : "reviewed");
  if (PROOFS.indexOf(proof) >= PROOFS.indexOf(least)) return undefined;
  return `Its proof is only "${proof}", and "${least}" is needed. ${reason}`;
}

export function checksOf(issue: Issue): { id: string; command: string }[] {
  return issue.constraints.filter((constraint) => constraint.kind === "check");
}

export const commandsOf = (issue: Issue) => checksOf(issue).map(({ command }) => command);

/** The issue with `commands` among its checks, in that order. Each is a check of one of the `others`. */
export function withChecksOf(others: readonly Issue[], issue: Issue, commands: readonly string[]): Issue {
  const constraints = [...issue.constraints];
  const owners = [issue];
  for (const command of new Set(commands.filter((each) => !commandsOf(issue).includes(each)))) {
    const owner = others.find((other) => commandsOf(other).includes(command)) ?? issue;
    const id = checksOf(owner).find((check) => check.command === command)?.id;
    constraints.push({ kind: "check", id: `${owner.id}/${id}`, command });
    owners.push(owner);
  }
  return { ...issue, setup: jointSetup(owners), constraints };
}

/** One set-up that serves the checks of all these issues. */
export function jointSetup(issues: readonly Issue[]): string | undefined {
  const setups = [...new Set(issues.flatMap(({ setup }) => setup ?? []))];
  return setups.length > 1 ? setups.map((command) => `(${command}\n)`).join(" && ") : setups[0];
}

/** No reviewer's tokens go on a round that has already failed, and no tree is put to the reviewer twice. */
export function needsReview(plan: Plan, { verdicts, repeats }: CheckedRound): boolean {
  return plan.review && repeats === undefined && verdicts.every(({ verdict }) => verdict !== "fail");
}

/** The barrier. A verdict that is missing, or is for another tree, counts as "no". */
export function allHold(requirements: readonly Requirement[], verdicts: readonly Verdict[], tree: string): boolean {
  return [...requirements.map(({ id }) => id), ...verdicts.map(({ constraint }) => constraint)].every((id) => {
    const own = verdicts.filter(({ constraint }) => constraint === id);
    return own.length > 0 && own.every((each) => each.verdict === "pass" && each.tree === tree);
  });
}
