// One pass over a repository: it reads the forge and the store, and takes each issue as far as it can go now.
import type { ForgeIssue } from "../forge/forge.ts";
import { hasEnded } from "../records/runs.ts";
import { invalidInput, messageOf, SmithersError } from "../system/errors.ts";
import { Board } from "./board.ts";
import { dayOf } from "./budget.ts";
import { Overtaken, type Pass, type Watcher } from "./context.ts";
import { decide } from "./decide.ts";
import type { State, Step } from "./facts.ts";
import { hasLabel, read } from "./read.ts";
import type { Entry, WatchRecord } from "./record.ts";
import { take } from "./steps.ts";
import { Tracked, textKeyOf } from "./tracked.ts";

/** More than any issue needs in one pass. */
const MOST_STEPS = 12;
const SOON_MS = 1_000;
const SETBACK_MS = { first: 60_000, longest: 3_600_000 };
const KEPT_MS = 30 * 86_400_000;

const IS_OVER: readonly State[] = ["merged", "stopped", "ignored"];
/** These cost or cannot be undone, so the issue is read again just before. */
const WEIGHTY: readonly Step["kind"][] = ["begin", "publish", "merge"];
/** These go on while an issue rests from an error. */
const HARMLESS: readonly Step["kind"][] = ["accept", "drop", "excuse"];

export interface Outcome {
  /** When there may be more to do, by the clock alone. */
  againAt: number;
  /** It edited a status comment, so another pass may get further. */
  hasChanged: boolean;
  /** The runs that have a process. */
  atWork: string[];
  /** What kept an issue from its next step. */
  errors: unknown[];
  issues: ForgeIssue[];
}

export async function makePass(watcher: Watcher, record: WatchRecord): Promise<Outcome> {
  const { forge, options } = watcher;
  const issues = await forge.issues(options.label);
  const pass = { ...watcher, record, tip: await tipOf(watcher) };
  const outcome: Outcome = { againAt: Infinity, hasChanged: false, atWork: [], errors: [], issues };
  const all = new Map<number, Tracked>();
  const guarded = (number: number, work: () => Promise<unknown>) =>
    work().catch((error) => {
      if (!(error instanceof Overtaken)) return noteError(pass, outcome, number, error);
      outcome.againAt = Math.min(outcome.againAt, Date.now() + SOON_MS);
    });
  for (const issue of [...issues, ...(await thoseThatLeft(pass, issues))]) {
    await guarded(issue.number, async () => {
      const tracked = await Tracked.read(pass, issue);
      const { label = options.label } = tracked.memo ?? {};
      const isAnothers = !hasLabel([label], options.label) && hasLabel(issue.labels, label);
      if (isAnothers) delete record.issues[issue.number];
      else all.set(issue.number, tracked);
    });
  }

  const board = new Board(pass, all);
  // What is begun is finished before more is begun.
  const rank = ({ memo }: Tracked) => (memo?.work ? 0 : memo?.pull ? 1 : 2);
  for (const tracked of [...all.values()].sort((a, b) => rank(a) - rank(b))) {
    await guarded(tracked.issue.number, async () => {
      await cancelStrays(tracked);
      outcome.againAt = Math.min(outcome.againAt, await tend(tracked, board, outcome));
    });
    outcome.hasChanged ||= tracked.hasChanged;
    if (tracked.run?.hasProcess) outcome.atWork.push(tracked.run.id);
  }
  await prune(pass, new Set(all.keys()));
  return outcome;
}

async function prune({ record, repository }: Pass, seen: ReadonlySet<number>): Promise<void> {
  for (const { number, state, since, runs } of Object.values(record.issues)) {
    if (seen.has(number) || !IS_OVER.includes(state) || Date.now() - since < KEPT_MS) continue;
    for (const id of runs) await repository.git(["update-ref", "-d", repository.refOf(id)]);
    delete record.issues[number];
  }
}

export async function tipOf({ forge }: Watcher): Promise<string> {
  const tip = await forge.fetch(forge.defaultBranch);
  if (tip) return tip;
  throw invalidInput(`${forge.url} has no branch ${forge.defaultBranch} to start from. Push a first commit.`);
}

/** Those that were closed or lost the label since this store last saw them, or today, whose budget they have had part of. */
async function thoseThatLeft(pass: Pass, open: ForgeIssue[]): Promise<ForgeIssue[]> {
  const { forge, record, options, memory } = pass;
  const closed = memory.hasSeenClosed ? [] : await forge.closedIssues(options.label, Date.parse(dayOf(Date.now())));
  memory.hasSeenClosed = true;
  const left = closed.filter(({ number }) => !record.issues[number]);
  const listed = new Set(open.map(({ number }) => number));
  for (const entry of Object.values(record.issues)) {
    const isSettled = IS_OVER.includes(entry.state) && !entry.memo?.work && !entry.isUnposted;
    if (isSettled || listed.has(entry.number)) continue;
    const issue = await forge.issue(entry.number);
    if (issue) left.push(issue);
    else await forget(pass, entry);
  }
  return left;
}

/** For an issue that was deleted or moved. */
async function forget(pass: Pass, entry: Entry): Promise<void> {
  for (const id of entry.runs) await cancelIfThere(pass, id);
  const memo = entry.memo && { ...entry.memo, work: undefined };
  Object.assign(entry, {
    state: "stopped",
    detail: "The issue is gone.",
    since: Date.now(),
    memo,
    isUnposted: undefined,
  });
}

/** The runs that the memo does not name: another watcher has taken the issue over. */
async function cancelStrays({ entry, runId, claim, pass }: Tracked): Promise<void> {
  const id = entry.runs.at(-1);
  if (id && (id !== runId || (claim && claim !== "ours"))) await cancelIfThere(pass, id);
}

async function cancelIfThere({ runs }: Pass, id: string): Promise<void> {
  const run = (await runs.index()).overview(id);
  if (run && !hasEnded(run.status)) await runs.cancel(id, "The watcher");
}

/** Gives the time at which to look again. */
async function tend(tracked: Tracked, board: Board, outcome: Outcome): Promise<number> {
  const { pass } = tracked;
  const { forge, options, memory } = pass;
  const { number } = tracked.issue;
  const rules = { ...options, minProof: options.converge.minProof };
  for (let steps = 0, isFresh = false; steps < MOST_STEPS; steps++) {
    const reading = await read(tracked, board);
    const step = decide(reading.facts, rules);
    if (step.kind === "rest") {
      await tracked.save(step);
      return step.againAt ?? Infinity;
    }
    // An edit to the issue or to the target's settings may be the cure.
    const of = [reading.facts.labelling?.id, textKeyOf(tracked.issue), pass.tip].join();
    const last = memory.setbacks.get(number);
    const setback = last?.of === of ? last : undefined;
    if (setback && Date.now() < setback.until && !HARMLESS.includes(step.kind)) {
      outcome.errors.push(setback.error);
      await tracked.save({ state: "blocked", detail: messageOf(setback.error) });
      return Infinity;
    }
    if (WEIGHTY.includes(step.kind) && !isFresh) {
      tracked.issue = (await forge.issue(number)) ?? tracked.issue;
      await tracked.confirm();
      pass.tip = await tipOf(pass);
      board.forgetBranches();
      isFresh = true;
      continue;
    }
    try {
      await take(step, tracked, reading);
      if (!HARMLESS.includes(step.kind)) memory.setbacks.delete(number);
    } catch (error) {
      if (error instanceof Overtaken || SmithersError.is(error, "FORGE_UNAVAILABLE") || pass.signal.aborted)
        throw error;
      const count = (setback?.count ?? 0) + 1;
      const pause = Math.min(SETBACK_MS.first * 2 ** (count - 1), SETBACK_MS.longest);
      memory.setbacks.set(number, { of, count, until: Date.now() + pause, error });
      if (HARMLESS.includes(step.kind)) throw error;
    }
    if (step.kind === "merge") tracked.issue = (await forge.issue(number)) ?? tracked.issue;
    isFresh = false;
    await tracked.lookAtRun();
  }
  throw new Overtaken();
}

/** One issue's trouble holds up no other, unless it is the forge's rate limit. */
function noteError({ log, signal }: Pass, outcome: Outcome, issue: number, error: unknown): void {
  if (signal.aborted || (SmithersError.is(error) && error.details.retryAtMs !== undefined)) throw error;
  outcome.errors.push(error);
  log(`#${issue}: ${messageOf(error)}`);
}
