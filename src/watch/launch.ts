// Gives a run a process. The claim on it is on the forge first, so no watcher can lose track of what it spends.
import { revise } from "../converge/revise.ts";
import { startConverge } from "../converge/start.ts";
import type { Job } from "../runs/local/job.ts";
import { SmithersError } from "../system/errors.ts";
import { briefOf, feedbackOf } from "./brief.ts";
import { newClaim } from "./claim.ts";
import { Overtaken } from "./context.ts";
import { DOING } from "./decide.ts";
import type { Step } from "./facts.ts";
import { type Memo, NOTHING, type Work, withHeard } from "./memo.ts";
import type { Reading } from "./read.ts";
import type { Tracked } from "./tracked.ts";

/** For one run. The memo has to hold them, and the rest get the next. */
const MOST_NOTES = 60;

type StepOf<Kind> = Extract<Step, { kind: Kind }>;

export async function begin(tracked: Tracked, memo: Memo, reading: Reading, step: StepOf<"begin">): Promise<void> {
  const { forge, options, record, runs, tip } = tracked.pass;
  const { head, digest } = reading.facts;
  const notes = (reading.notes?.unheard ?? []).slice(0, head === undefined ? undefined : MOST_NOTES);
  const { purpose, allowed } = step;
  if (head !== undefined && (await forge.fetch(memo.branch)) !== head) throw new Overtaken();
  const task = [await briefOf(tracked, reading, notes, step.jobs)];
  const limits = { budget: { ...allowed, timeMs: options.timeMs } };
  const job = await startConverge(
    { task, cwd: options.cwd, options: options.converge, base: tip, limits },
    (job) => job,
  );

  // A run that was cancelled keeps its id.
  const { overview } = await runs.index();
  for (let next = memo.step + 1; overview(tracked.runId)?.status === "cancelled"; next++)
    tracked.change({ step: next });
  // With no branch yet, they are part of the text, and get no reply.
  if (head === undefined) tracked.change({ heard: withHeard(memo.heard, notes) });
  const keys = head === undefined ? [] : notes.map(({ key }) => key);
  const work = {
    purpose,
    head,
    digest,
    notes: keys,
    spent: NOTHING,
    round: 1,
    allowed,
    ...newClaim(record.store, Date.now()),
  };
  const isNewRepair = purpose === "repair" && !memo.repairs.some((repair) => repair.head === head);
  tracked.change({ failed: undefined, repairs: isNewRepair && head ? [...memo.repairs, { head }] : memo.repairs });
  const { runId } = tracked;
  if (!tracked.entry.runs.includes(runId)) tracked.entry.runs.push(runId);
  await launch(tracked, work, { ...job, runId });
}

export async function resume(tracked: Tracked, memo: Memo, { allowed, crashed }: StepOf<"resume">): Promise<void> {
  const { run, runId, pass } = tracked;
  if (!run || !memo.work) return;
  const { progress } = run;
  const count = memo.crashes?.progress === progress ? memo.crashes.count + 1 : 1;
  if (crashed) tracked.change({ crashes: { count, at: Date.now(), progress } });
  const work = { ...memo.work, allowed, ...newClaim(pass.record.store, Date.now()) };
  await launch(tracked, work, { kind: "resume", runId, settings: { budget: allowed } });
}

export async function answer(tracked: Tracked, { work }: Memo, reading: Reading, answers: string[]): Promise<void> {
  if (!work) return;
  const { runs, record } = tracked.pass;
  const said = feedbackOf(reading.notes?.unheard.filter(({ key }) => answers.includes(key)) ?? []);
  const claimed = { ...work, notes: [...new Set([...work.notes, ...answers])], ...newClaim(record.store, Date.now()) };
  await claim(tracked, { ...claimed, answers });
  // The answer may have been deleted since a crash.
  if (said) await revise(runs, tracked.runId, { text: said.feedback, by: said.by, key: answers.join() });
  tracked.entry.question = undefined;
  tracked.change({ work: { ...claimed, asked: said ? undefined : work.asked, answers: undefined } });
}

async function claim(tracked: Tracked, work: Work): Promise<void> {
  tracked.change({ work });
  await tracked.save({ state: "working", detail: `${DOING[work.purpose]}: round ${work.round}.` });
  await tracked.confirm();
  tracked.pass.memory.launched.set(tracked.runId, Date.now());
}

async function launch(tracked: Tracked, work: Work, job: Job): Promise<void> {
  const { runs } = tracked.pass;
  await claim(tracked, work);
  try {
    await runs.launch(job);
  } catch (error) {
    // The gateway was quicker, or the process that a watcher had started just before it crashed.
    const isThere = job.kind === "start" && (await runs.index()).overview(tracked.runId);
    if (!isThere && !SmithersError.is(error, "RUN_OWNED")) throw error;
  }
}
