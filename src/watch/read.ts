// Gathers all that `decide` needs to know of an issue. It changes nothing on the forge.
import { digestOf } from "../converge/issues/tracking.ts";
import { joinWith } from "../converge/merge/stack.ts";
import type { Feedback, Pull } from "../forge/forge.ts";
import { fingerprint } from "../system/secrets.ts";
import type { Board } from "./board.ts";
import { allowanceOf } from "./budget.ts";
import { noteClosing } from "./closed.ts";
import type { Facts, PullFacts } from "./facts.ts";
import { sealOf } from "./memo.ts";
import { type Notes, notesOf } from "./notes.ts";
import type { Tracked } from "./tracked.ts";

/** The facts, and the forge's own objects behind them, for the step that follows. */
export interface Reading {
  facts: Facts;
  pull?: Pull;
  notes?: Notes;
  labelledAt?: number;
}

export async function read(tracked: Tracked, board: Board): Promise<Reading> {
  if (!tracked.memo?.work) await noteClosing(tracked);
  const { pass, issue, memo, run, claim, entry } = tracked;
  const { forge, options } = pass;
  const isOpen = issue.state === "open";
  const labelled = hasLabel(issue.labels, options.label) ? await forge.labelling(issue, options.label) : undefined;
  // The right was checked when the label was accepted, and a forge that is in doubt says no.
  const byWriter = !!labelled && (labelled.id === memo?.labelling || (await forge.canWrite(labelled.by)));
  const facts: Facts = {
    now: Date.now(),
    memo,
    run,
    claim,
    isOpen,
    labelling: labelled && { id: labelled.id, login: labelled.by.login, byWriter },
    notes: [],
    target: { name: forge.defaultBranch, tip: pass.tip },
    hasSlot: board.hasSlot(tracked),
  };
  const labelledAt = labelled?.at;
  if (!memo) return { facts, labelledAt, pull: isOpen && byWriter ? await board.proposed(tracked) : undefined };
  if (!isOpen && memo.frozen !== undefined) tracked.change({ wasClosed: true });

  // A long queue costs few requests.
  const isQueued = memo.step === 1 && !memo.work && !facts.hasSlot;
  // A forge may forget the branch of a pull request once that branch is deleted.
  const last = memo.pull === undefined ? undefined : await forge.pull(memo.pull);
  // On Gitea, a search reads every open pull request.
  const needsSearch = last ? last.state !== "open" : !isQueued && !run?.hasProcess;
  const pull = (needsSearch && (await forge.findPull(memo.branch))) || last;
  entry.pull = pull && { number: pull.number, url: pull.url };
  if (pull) tracked.change({ pull: pull.number });
  const known = pull && { ...pull, conflicts: false, isUpToDate: false, isSealed: false, ciSince: 0, stamp: "" };
  if (!isOpen || !byWriter || (pull && pull.state !== "open")) return { facts: { ...facts, pull: known }, labelledAt };

  const feedback = pull ? await forge.feedback(pull) : [];
  const notes = await notesOf(forge, memo, tracked.comments, feedback);
  facts.notes = notes.unheard;
  facts.objectors = memo.revised && (await notes.objectors(memo.revised.since));
  facts.head = isQueued ? undefined : await headOf(tracked, board, memo.branch, pull);
  facts.frozen = memo.frozen === undefined ? undefined : tracked.text ? "kept" : "changed";
  facts.digest = tracked.text && digestOf(tracked.text.title, tracked.text.body);
  facts.allowance = allowanceOf(memo, board.day(tracked), options);
  facts.landing = board.landing(tracked);
  facts.pull = known && !memo.work && pull.head === facts.head ? await readPull(tracked, pull, feedback) : known;
  if (!pull && !memo.work) facts.dependencies = await board.whyWaiting(tracked);
  return { facts: { ...facts, now: Date.now() }, pull, notes, labelledAt };
}

export const hasLabel = (labels: readonly string[], label: string) =>
  labels.some((each) => each.toLowerCase() === label.toLowerCase());

/** A pull request lags behind its branch, so git is asked unless it shows the commit that we expect and have. */
async function headOf({ pass, memo }: Tracked, board: Board, branch: string, pull?: Pull): Promise<string | undefined> {
  const expected = memo?.work ? memo.work.head : memo?.proven?.head;
  // One listing serves all the issues that have no branch yet.
  if (!pull && !expected && !(await board.branches()).includes(branch)) return undefined;
  const isHere = async (commit: string) => (await pass.repository.try(["cat-file", "-e", commit])).ok;
  return pull && pull.head === expected && (await isHere(expected)) ? expected : pass.forge.fetch(branch);
}

async function readPull(tracked: Tracked, pull: Pull, feedback: Feedback[]): Promise<PullFacts> {
  const { pass, issue, memo } = tracked;
  const { forge, memory } = pass;
  const ci = await forge.ci(pull);
  const jobs = `${pull.head} ${ci.jobs.map(({ name }) => name).sort()}`;
  const seen = memory.ciSeen.get(issue.number);
  const ciSince = seen?.jobs === jobs ? seen.since : Date.now();
  memory.ciSeen.set(issue.number, { jobs, since: ciSince });

  const rulings = feedback.flatMap(({ id, verdict, resolved }) => (verdict || resolved ? [[id, verdict]] : []));
  const stamp = fingerprint(JSON.stringify([pull.head, ci.required, rulings]));
  const tried = memory.mergeTries.get(issue.number);
  const proven = memo?.proven;
  return {
    ...pull,
    ...(await withTarget(tracked, pull.head)),
    isSealed: !!proven && proven.seal === sealOf(forge, issue.number, proven),
    ci,
    ciSince,
    targetCi: ci.state === "red" ? await forge.branchCi(forge.defaultBranch) : undefined,
    stamp,
    triedAt: tried?.stamp === stamp ? tried.at : undefined,
  };
}

async function withTarget({ pass, issue }: Tracked, head: string) {
  const { repository, memory, tip, forge } = pass;
  const of = `${head} ${tip}`;
  let join = memory.joins.get(issue.number);
  if (join?.of !== of) {
    const { commit, conflicts } = await joinWith(repository, tip, { id: "head", commit: head }, forge.defaultBranch);
    join = { of, conflicts: conflicts.length > 0, isUpToDate: commit === head };
    memory.joins.set(issue.number, join);
  }
  return { conflicts: join.conflicts, isUpToDate: join.isUpToDate };
}
