// Carries out a step. Most change only the memo, which the next step that saves takes to the forge.
import { clip } from "../system/clip.ts";
import { charged } from "./budget.ts";
import { Overtaken } from "./context.ts";
import type { Step } from "./facts.ts";
import { answer, begin, resume } from "./launch.ts";
import { type Memo, NOTHING, QUESTION_KEY, withHeard } from "./memo.ts";
import { replyTo } from "./notes.ts";
import { isAsLabelled } from "./outsider.ts";
import { publish } from "./publish.ts";
import type { Reading } from "./read.ts";
import { readRun } from "./run-facts.ts";
import { forThePublic, questionText } from "./status-text.ts";
import { type Tracked, textKeyOf } from "./tracked.ts";

const LONGEST_REFUSAL = 300;
const REASONS = {
  queued: "It is in the merge queue.",
  behind: "Its branch is out of date.",
  "not-yet": "It never finishes working out whether it can. A push, or closing and reopening it, has it begin again.",
};

export async function take(step: Exclude<Step, { kind: "rest" }>, tracked: Tracked, reading: Reading): Promise<void> {
  const { memo } = tracked;
  if (step.kind === "accept" || !memo) return accept(tracked, reading);
  switch (step.kind) {
    case "begin":
      return begin(tracked, memo, reading, step);
    case "resume":
      return resume(tracked, memo, step);
    case "drop":
      return drop(tracked, memo, step.crashed);
    case "ask":
      return ask(tracked, memo);
    case "answer":
      return answer(tracked, memo, reading, step.notes);
    case "excuse":
      return tracked.change({ inherited: { head: step.head, jobs: step.jobs } });
    case "publish":
      return succeed(tracked, memo, reading);
    case "fail":
      return fail(tracked, memo, reading, step.reason);
    case "merge":
      return merge(tracked, reading, step.commit);
  }
}

/** A fresh label gives a fresh budget and fresh repairs. After a merge, it also gives a new branch. */
async function accept(tracked: Tracked, { facts, pull, labelledAt = 0 }: Reading): Promise<void> {
  const { issue, memo: before, entry } = tracked;
  const { forge, options } = tracked.pass;
  const isOutsiders = !(await forge.canWrite(issue.author)) || (await forge.isBot(issue.author));
  const labelling = facts.labelling?.id ?? "";
  const isUnseen = isOutsiders && !(await isAsLabelled(tracked, { id: labelling, at: labelledAt }));
  entry.frozen = isOutsiders && !isUnseen ? { title: issue.title, body: issue.body } : undefined;
  const step = before ? before.step + 1 : 1;
  const kept = facts.pull?.state === "merged" ? undefined : before;
  entry.memo = {
    label: options.label,
    labelling,
    frozen: isUnseen ? "" : entry.frozen && textKeyOf(entry.frozen),
    branch: kept?.branch ?? pull?.branch ?? `smithers/issue-${issue.number}${before ? `-${step}` : ""}`,
    pull: kept?.pull ?? pull?.number,
    proven: kept?.proven,
    revised: kept?.revised,
    closed: before?.closed,
    step,
    repairs: [],
    questions: before?.questions ?? 0,
    heard: before?.heard ?? { ids: [], until: 0 },
    spent: NOTHING,
    today: before?.today,
  };
}

/** Ends the run if it has not ended, and counts what it spent. */
async function closeRun(tracked: Tracked): Promise<void> {
  const { run, memo, pass, entry } = tracked;
  entry.question = undefined;
  if (!run || !memo?.work) return;
  await pass.runs.cancel(run.id, "The watcher");
  entry.memo = charged(memo, (await readRun(pass, run.id, memo.work))?.spent ?? run.spent, Date.now());
}

async function drop(tracked: Tracked, { step, crashes }: Memo, crashed: boolean): Promise<void> {
  // A run that was claimed and is not there may be just about to appear, so its id is used again.
  const isUnused = tracked.claim === "ours" && !tracked.run;
  await closeRun(tracked);
  tracked.change({
    work: undefined,
    step: isUnused ? step : step + 1,
    crashes: crashed ? { count: (crashes?.count ?? 0) + 1, at: Date.now(), progress: 0 } : undefined,
  });
}

async function ask(tracked: Tracked, { work, questions }: Memo): Promise<void> {
  const { run, issue, entry, pass } = tracked;
  if (!run?.question || !work) return;
  const mark = { key: `${QUESTION_KEY}${questions + 1}` };
  await pass.forge.putComment({ issue: issue.number }, questionText(run.question.text, pass.options.cwd), mark);
  entry.question = run.question.text;
  tracked.change({ work: { ...work, asked: run.question.key }, questions: questions + 1, crashes: undefined });
}

/** The run is over, and the comments that it was given are dealt with. */
function finish(
  tracked: Tracked,
  { work, step, heard, revised }: Memo,
  { facts }: Reading,
  outcome: Partial<Memo>,
): void {
  const notes = facts.notes.filter(({ key }) => work?.notes.includes(key) ?? true);
  const [oldest] = notes;
  if (work?.purpose === "revise" && work.head && oldest) {
    const earlier = revised?.head === work.head ? revised.since : Infinity;
    tracked.change({ revised: { head: work.head, since: Math.min(earlier, oldest.createdAt) } });
  }
  tracked.entry.question = undefined;
  tracked.change({ work: undefined, step: step + 1, crashes: undefined, heard: withHeard(heard, notes), ...outcome });
}

const repairOver = ({ repairs, work }: Memo) =>
  repairs.map((repair) => (repair.head === work?.head ? { ...repair, over: true } : repair));

async function succeed(tracked: Tracked, memo: Memo, reading: Reading): Promise<void> {
  if (!memo.work) return;
  const proven = await publish(tracked, memo, memo.work, reading);
  if (!proven) return drop(tracked, memo, false);
  finish(tracked, memo, reading, { proven, repairs: memo.work.purpose === "repair" ? repairOver(memo) : memo.repairs });
}

async function fail(tracked: Tracked, memo: Memo, reading: Reading, why: string): Promise<void> {
  const { pass, issue, run } = tracked;
  const { work } = memo;
  const reason = forThePublic(why, pass.options.cwd);
  if (work?.purpose === "revise" && reading.pull) {
    const notes = reading.notes?.unheard.filter(({ key }) => work.notes.includes(key)) ?? [];
    await replyTo(pass.forge, notes, `This could not be done. ${reason}`, issue.number, reading.pull);
  }
  await closeRun(tracked);
  // The head that was proven stands, so it can still be merged if its job is run again and passes.
  if (work?.purpose === "repair") return finish(tracked, memo, reading, { repairs: repairOver(memo) });
  const wasTheBase = run?.status === "failed" && run.spent.attempts === 0;
  const failed = { reason, head: reading.facts.head, base: wasTheBase ? (run.result?.base ?? pass.tip) : undefined };
  finish(tracked, memo, reading, { failed });
}

async function merge(tracked: Tracked, { pull, facts }: Reading, commit: string): Promise<void> {
  const { pass, issue, memo } = tracked;
  if (!pull || !facts.pull) return;
  const { stamp } = facts.pull;
  pass.memory.mergeTries.set(issue.number, { stamp, at: Date.now() });
  const outcome = await pass.forge.merge(pull, commit);
  if (outcome.kind === "head-moved") throw new Overtaken();
  if (outcome.kind === "merged") return tracked.change({ unmerged: undefined });
  const reason = outcome.kind === "refused" ? clip(outcome.reason, LONGEST_REFUSAL) : REASONS[outcome.kind];
  const last = memo?.unmerged;
  const isSame =
    last?.kind === outcome.kind && last.stamp === stamp && (last.on === pass.tip || last.kind === "not-yet");
  if (!isSame) tracked.change({ unmerged: { kind: outcome.kind, reason, stamp, on: pass.tip, at: Date.now() } });
}
