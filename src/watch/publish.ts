// Takes what a run has proven to the forge. Every write here can be repeated, since the memo records them only afterwards.
import { openAlone } from "../converge/forge/proposed.ts";
import { pullText } from "../converge/forge/pull-text.ts";
import { type Plan, planSchema } from "../converge/plan/schema.ts";
import type { IssueResult } from "../converge/report/result.ts";
import type { Repository } from "../converge/repository.ts";
import { clip } from "../system/clip.ts";
import { SmithersError } from "../system/errors.ts";
import { type Memo, type Proven, sealOf, type Work } from "./memo.ts";
import { replyTo } from "./notes.ts";
import type { Reading } from "./read.ts";
import type { Tracked } from "./tracked.ts";

const MOST_NAMED = 3;
const LONGEST_PATH = 80;

/** Undefined if a person has pushed to the branch meanwhile. */
export async function publish(tracked: Tracked, memo: Memo, work: Work, reading: Reading): Promise<Proven | undefined> {
  const { pass, issue, run, runId } = tracked;
  const { forge, repository, runs } = pass;
  const result = run?.result;
  if (!result?.commit) throw new Error(`Run ${runId} has no commit to publish.`);
  const plan = planSchema.parse(await runs.input(runId));
  const hasChanged = await differsFromOpening(repository, plan, result);
  // To take the target in would only start CI again, unless that is the point.
  const isWanted = hasChanged || work.purpose === "update" || work.purpose === "repair";
  const head = isWanted ? result.commit : (work.head ?? result.commit);
  if (head === work.head ? reading.facts.head !== head : !(await push(tracked, memo.branch, head, work.head))) {
    return undefined;
  }

  // The cost is that of all the issue's runs, whose tokens are counted as one number.
  const usage = { inputTokens: memo.spent.tokens || undefined, costUsd: memo.spent.costUsd || undefined };
  const text = await pullText(forge, repository, {
    ...result,
    commit: head,
    usage,
    partlyPriced: !!memo.spent.partlyPriced,
  });
  const wanted = { ...text, branch: memo.branch, target: forge.defaultBranch };
  const pull = reading.pull ?? (await openAlone(forge, issue.number, wanted));
  if (reading.pull) await forge.editPull(pull.number, { body: text.body, closes: text.closes });
  tracked.change({ pull: pull.number });
  if (work.purpose === "revise") {
    const notes = reading.notes?.unheard.filter(({ key }) => work.notes.includes(key)) ?? [];
    const reply = hasChanged ? `Done in ${head}, which is proven.` : "The worker read this, and changed nothing.";
    await replyTo(forge, notes, reply, issue.number, pull);
  }
  if (result.branch) await forgetBranch(repository, result.branch, result.commit, runId);

  const { automation, strength } = result.rounds.at(-1)?.evidence.supervisor ?? {};
  const proof = {
    head,
    on: result.base,
    digest: work.digest,
    proof: result.proof,
    changesSource: strength?.changesSource,
    automation: automation?.slice(0, MOST_NAMED).map((path) => clip(path, LONGEST_PATH)),
    minProof: plan.minProof,
  };
  return { ...proof, seal: sealOf(forge, issue.number, proof) };
}

async function differsFromOpening(repository: Repository, plan: Plan, { id, commit }: IssueResult): Promise<boolean> {
  const opening = plan.openings?.[id];
  if (!opening || opening.conflicts.length > 0) return true;
  return (await repository.changes(opening.from, commit ?? opening.from)).length > 0;
}

/** Only ever a fast-forward. */
async function push({ pass }: Tracked, branch: string, commit: string, from: string | undefined): Promise<boolean> {
  if (from !== undefined && !(await pass.repository.try(["merge-base", "--is-ancestor", from, commit])).ok)
    return false;
  const outcome = await pass.forge.push(commit, branch, from);
  if (outcome.kind !== "refused") return outcome.kind === "pushed";
  throw new SmithersError("FORGE_REFUSED", `The change is proven, but the forge refused the push: ${outcome.reason}`);
}

/** Each run would otherwise leave a branch in the user's list. One that they have checked out or moved stays. */
async function forgetBranch(repository: Repository, branch: string, commit: string, runId: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  if (await repository.checkoutOf(ref)) return;
  await repository.git(["update-ref", repository.refOf(runId), commit]);
  await repository.try(["update-ref", "-d", ref, commit]);
}
