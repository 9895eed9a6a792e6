// The next step for an issue whose pull request is open, and that has no run at work. No I/O.
import { whyHeld } from "../converge/merge/queue.ts";
import type { Ci, Job } from "../forge/forge.ts";
import { fingerprint } from "../system/secrets.ts";
import { listed } from "../system/wording.ts";
import type { Wanted } from "./decide.ts";
import { type Facts, type PullFacts, type Rules, rest } from "./facts.ts";
import type { Memo, Proven } from "./memo.ts";

export const MOST_REPAIRS = 3;
/** How long a forge takes to digest a push, as a rule. */
const SOON_MS = 2_000;
/** Gitea also says "try again later" of a check that has failed or was lost, and then goes on saying so. */
const THINKING_MS = 600_000;
/** After a refusal, when nothing that we can see has changed: how soon to ask again, and to pay for a proof to do so. */
const ASK_AGAIN_MS = 300_000;
const PROVE_AGAIN_MS = 6 * 3_600_000;

const MOST_EXCUSED = 50;

const keyOf = ({ name }: Job) => fingerprint(name).slice(0, 8);
const namesOf = (jobs: readonly Job[]) => listed(jobs.map(({ name }) => `\`${name}\``));

export function decidePull(facts: Facts, memo: Memo, pull: PullFacts, rules: Rules): Wanted {
  const { head, target, notes, objectors = [], now } = facts;
  const { proven } = memo;
  if (pull.target !== target.name) {
    return rest(
      "blocked",
      `The pull request is for ${pull.target}, and only those for ${target.name} are seen through.`,
    );
  }
  if (head !== pull.head) return rest("waiting", "The forge has yet to show the last push.", now + SOON_MS);
  if (notes.length > 0) return { kind: "run", purpose: "revise" };
  if (pull.conflicts) return { kind: "run", purpose: "resolve" };
  const isOutdated = facts.digest !== undefined && facts.digest !== proven?.digest;
  if (proven?.head !== head || isOutdated) return { kind: "run", purpose: "prove" };

  const { ci } = pull;
  if (ci?.state === "red") return repair(facts, memo, pull, ci);
  if (ci?.state === "stuck") {
    const stuck = ci.jobs.filter(({ state }) => state === "stuck");
    return rest("blocked", `CI needs a person to approve or run ${namesOf(stuck) || "it"}.`);
  }
  if (ci?.state === "running") return rest("waiting", "The change is proven, and CI is running.");
  if (ci?.state !== "green") {
    const hint = "If it never does, the token may be one whose pushes start no jobs, as a CI job's own is.";
    return rest(rules.merge ? "waiting" : "ready", `The change is proven, and CI has yet to report. ${hint}`);
  }
  const held = rules.merge ? whyNotMerged(proven, pull, rules) : "";
  if (held !== undefined) return rest("ready", `The change is proven, and CI is green. ${held}`.trim());
  if (memo.revised?.head === head && objectors.length > 0) {
    const next = "A person has to decide: they can approve it or say more, or a writer can push or merge.";
    return rest(
      "blocked",
      `Nothing was changed for the feedback from ${listed(objectors)}, so it is not merged. ${next}`,
    );
  }
  const quietAt = pull.ciSince + rules.ciQuietMs;
  if (ci.required.length === 0 && now < quietAt) {
    return rest("waiting", "CI is green so far. No job is required, so a slow one gets time to begin.", quietAt);
  }
  return land(facts, memo, pull, proven);
}

function repair({ target }: Facts, { repairs, inherited }: Memo, pull: PullFacts, ci: Ci): Wanted {
  const failed = ci.jobs.filter(({ state }) => state === "failed");
  const onTarget = ({ name }: Job) => pull.targetCi?.jobs.find((job) => job.name === name)?.state;
  const own = failed.filter((job) => onTarget(job) !== "failed");
  const excused = inherited?.head === pull.head ? inherited.jobs : undefined;
  if (own.length === 0) {
    if (!excused) return { kind: "excuse", head: pull.head, jobs: failed.map(keyOf).slice(0, MOST_EXCUSED) };
    return rest(
      "blocked",
      `CI fails on ${target.name} too, in ${namesOf(failed)}, so that is not this change's to repair.`,
    );
  }
  const jobs = own.filter((job) => onTarget(job) !== "running");
  if (jobs.length === 0) {
    return rest("waiting", `CI fails in ${namesOf(own)}. It has yet to show whether ${target.name} does too.`);
  }
  // The target has been mended since.
  if (!pull.isUpToDate && jobs.every((job) => excused?.includes(keyOf(job)))) return { kind: "run", purpose: "update" };
  const last = repairs.find(({ head }) => head === pull.head);
  if (last?.over || (!last && repairs.length >= MOST_REPAIRS)) {
    const tried = last ? "the worker found no repair" : `${MOST_REPAIRS} repairs have not helped`;
    const next = "A writer can comment with a hint, push a fix, or run the job again.";
    return rest("failed", `CI fails in ${namesOf(jobs)}, and ${tried}. ${next}`);
  }
  return { kind: "run", purpose: "repair", jobs };
}

function whyNotMerged({ proof, changesSource = true, ...proven }: Proven, pull: PullFacts, rules: Rules) {
  if (pull.draft) return "The pull request is a draft, so it is not merged.";
  const strength = proof && { proof, changesSource, reason: "The pull request says why." };
  return whyHeld({ minProof: rules.minProof ?? proven.minProof }, { automation: proven.automation, strength });
}

/** The forge pins the head and not the target, so what the two make together is proven first. */
function land({ target, landing, now }: Facts, { unmerged }: Memo, pull: PullFacts, proven: Proven): Wanted {
  const isProven = pull.isSealed && proven.on === target.tip;
  const last = unmerged?.stamp === pull.stamp ? unmerged : undefined;
  // It is stuck only if it has said so again after all that time.
  const isThinking = last?.kind === "not-yet" && (pull.triedAt ?? 0) < last.at + THINKING_MS;
  // A push also restarts a check that is stuck, and settles a conflict that only the forge sees.
  const needsPush = last?.kind === "behind" || (last?.kind === "not-yet" && !isThinking);
  if (needsPush && !pull.isUpToDate) return { kind: "run", purpose: "update" };
  const againAt = isProven ? (pull.triedAt ?? -Infinity) + ASK_AGAIN_MS : (last?.at ?? 0) + PROVE_AGAIN_MS;
  if (last && !isThinking && now < againAt) {
    if (last.kind === "queued") return rest("waiting", "The pull request is in the merge queue.");
    return rest("blocked", `The change is proven and CI is green, but the forge does not merge it: ${last.reason}`);
  }
  if (landing !== undefined) return rest("queued", "Another pull request is merged first.");
  if (!isProven) return { kind: "run", purpose: "land" };
  const soon = (pull.triedAt ?? -Infinity) + SOON_MS;
  if (now < soon) return rest("waiting", "The forge is working out whether it can merge.", soon);
  return { kind: "merge", commit: proven.head };
}
