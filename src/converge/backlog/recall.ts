// Finds the issues that an earlier run has settled: their change is merged, or is proven and waits on its branch.
import { randomBytes } from "node:crypto";
import { inert } from "../../forge/text/inert.ts";
import { parentsFirst } from "../issues/dependencies.ts";
import type { Issue } from "../issues/issue.ts";
import { whyHeld } from "../merge/queue.ts";
import { mergeTrees } from "../merge/stack.ts";
import type { Plan } from "../plan/schema.ts";
import type { Earlier } from "../records.ts";
import { discard, folderOf, Repository } from "../repository.ts";
import { commandsOf, ownRequirementsOf } from "../requirements.ts";
import { openMemories, refOfProof } from "./memory.ts";

type Terms = Pick<Plan, "issues" | "base" | "folder" | "mergeInto" | "minProof" | "remote" | "usesForge">;

/** `branch` is the checkout's. An issue no longer depends on one that the base holds. */
export async function recall(root: string, plan: Terms, branch?: string): Promise<Pick<Plan, "issues" | "earlier">> {
  if (!plan.issues.some(({ digest }) => digest)) return { issues: plan.issues };
  const repository = await Repository.open(root, { key: randomBytes(6).toString("hex"), remote: plan.remote });
  try {
    return await recallIn(repository, plan, branch);
  } finally {
    await repository.close();
    await discard(folderOf(repository.plan));
  }
}

async function recallIn(repository: Repository, plan: Terms, branch?: string) {
  const read = await openMemories(repository);
  const branches = await repository.tipsOf(["refs/heads/smithers/"]);
  // Across machines, changes land on the remote's branch, and this checkout may be behind it.
  const ahead = plan.remote && branch ? await repository.tipOf(`refs/heads/${branch}`) : undefined;
  const found = new Map<string, Earlier>();
  const inBase = new Set<string>();
  for (const issue of parentsFirst(plan.issues)) {
    const memory = issue.digest && (await read(refOfProof(plan, issue.digest)));
    if (!memory) continue;
    const { origin, verdict, checks } = memory;
    const baseline = commandsOf(issue).flatMap((each) => origin.baseline.find(({ command }) => command === each) ?? []);
    const tip = branches.get(`refs/heads/${verdict.best?.branch}`);
    const earlier = { ...memory, origin: { ...origin, baseline }, hasBranch: tip !== undefined };

    const here = await fateIn(repository, plan.base, origin);
    const fate = here === "absent" && ahead ? await fateIn(repository, ahead, origin) : here;
    if (here === "merged") inBase.add(issue.id);
    if (fate === "merged") {
      found.set(issue.id, { ...earlier, merge: { kind: "merged", commit: origin.from }, into: branch ?? "HEAD" });
    } else if (fate === "absent" && !memory.merge && tip === origin.from && stillStands(issue, memory, found)) {
      // A message that was written for this machine could close an issue, or call a person, on a forge.
      const message = plan.usesForge ? await repository.messageOf(origin.from) : "";
      if (inert(message) !== message) continue;
      const held = plan.mergeInto && whyHeld(plan, checks.evidence);
      found.set(issue.id, { ...earlier, verdict: { ...verdict, held } });
    }
  }
  const issues = plan.issues.map((issue) => {
    const dependsOn = issue.dependsOn?.filter((id) => !inBase.has(id));
    return { ...issue, dependsOn: dependsOn?.length ? dependsOn : undefined };
  });
  return { issues, earlier: found.size > 0 ? Object.fromEntries(found) : undefined };
}

/** Whether a proof covers all that is asked now, and was made on top of what its dependencies now are. */
function stillStands(issue: Issue, { verdict, origin }: Earlier, found: ReadonlyMap<string, Earlier>): boolean {
  const isCovered = ownRequirementsOf(issue).every(({ kind, text }) =>
    verdict.verdicts.some((each) => each.kind === kind && each.text === text),
  );
  const parents = issue.dependsOn?.map((id) => found.get(id)) ?? [];
  return (
    isCovered && parents.every((parent) => parent && (parent.merge || origin.builtOn.includes(parent.origin.from)))
  );
}

/** A change counts as merged however it got there: by a merge, a rebase, a squash or a cherry-pick. */
async function fateIn(repository: Repository, head: string, { base, from: commit }: Earlier["origin"]) {
  const [own, since] = await Promise.all([repository.changes(base, commit), repository.changes(commit, head)]);
  const differing = new Set(since.map(({ path }) => path));
  if (!own.some(({ path }) => differing.has(path))) return "merged";

  const tree = await repository.git(["rev-parse", `${head}^{tree}`]);
  const changesNothing = async (from: string, to: string) => {
    const merged = await mergeTrees(repository, [from], head, { id: "change", commit: to }, "HEAD");
    return merged.conflicts.length === 0 && merged.tree === tree;
  };
  // Git marks with "+" a commit that the head has in no form, and passes over merge commits.
  const isInHistory = (await repository.ask(["merge-base", "--is-ancestor", commit, head])) !== undefined;
  const wasTaken = isInHistory || (await repository.git(["cherry", head, commit, base])).endsWith(`- ${commit}`);
  if (!wasTaken) return (await changesNothing(base, commit)) ? "merged" : "absent";
  return (await changesNothing(commit, base)) || (await isReverted(repository, head, commit)) ? "reverted" : "merged";
}

/** By the message that `git revert` writes, for lines that were edited again afterwards. A revert may be reverted. */
async function isReverted(repository: Repository, head: string, commit: string): Promise<boolean> {
  const named = ["rev-list", "-1", "--fixed-strings", `--grep=This reverts commit ${commit}`, head, "--not", commit];
  const revert = await repository.git(named);
  return revert !== "" && !(await isReverted(repository, head, revert));
}
