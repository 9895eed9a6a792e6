// Gives a run an order about one issue, and says what came of it.
import { setTimeout as sleep } from "node:timers/promises";
import type { RunHistory } from "../../runs/history.ts";
import type { Receipt } from "../../runs/receipt.ts";
import type { GivenAmendment } from "../../runs/requests.ts";
import type { BriefStatus, Runs } from "../../runs/runs.ts";
import { SmithersError } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { redact } from "../../system/secrets.ts";
import {
  type Found,
  historyWithIssues,
  issuesIn,
  meantBy,
  prefixOf,
  senderOf,
  wouldStirOthers,
} from "../find-issue.ts";
import { CONVERGE_KIND } from "../job.ts";
import type { Order } from "../orders.ts";
import type { IssueResult } from "../report/result.ts";
import { isHalted } from "../report/state.ts";

const POLL_MS = 200;
const MOST_TRIES = 50;

export interface Acted extends BriefStatus {
  issue?: string;
  /** `pending`: the order is recorded, and the issue will say how it ends. */
  outcome: "done" | "blocked" | "pending";
  message: string;
  /** Of the pull request. */
  url?: string;
}

export interface Asking {
  issue?: string;
  /** Default: the user's name. */
  by?: string;
  /** How long to wait for the outcome. Default: for as long as the run is at work on the issue. */
  waitMs?: number;
}

/** An issue as it was read, with its run. */
export interface Subject extends Found {
  runs: Runs;
  history: RunHistory;
  all: Found[];
}

export async function subjectOf(
  runs: Runs,
  id: string,
  issue?: string,
  ...hints: ((issue: IssueResult) => unknown)[]
): Promise<Subject> {
  const history = await historyWithIssues(runs, id);
  const all = issuesIn(history);
  return { ...meantBy(all, history.run.runId, issue, ...hints), runs, history, all };
}

const readAgain = ({ runs, history, convergence, issue }: Subject) =>
  subjectOf(runs, history.run.runId, `${convergence}/${issue.id}`);

export function acted({ history: { run }, issue }: Subject, outcome: Acted["outcome"], message: string): Acted {
  const { runId, status } = run;
  return redact({ runId, status, issue: issue.id, outcome, message, url: issue.pull?.url });
}

interface Sending extends Asking {
  /** Tasks of the issue to run again. */
  again?: string[];
  /** What to say once the issue is as the order wants it, and undefined until then. */
  success(issue: IssueResult): string | undefined;
}

export async function send(subject: Subject, order: Order, sending: Sending): Promise<Acted> {
  const { runs, history, records, plan, issue, topic } = subject;
  // Of two orders that were given on the same sight, the first counts. The sender of the other hears what came of that.
  const key = `order-${records.messages(plan, issue).length}`;
  const messages = [{ topic, value: order, by: senderOf(sending.by), key }];
  const wording = { noun: "request", done: "Sent." };
  const receipt = await amend(subject, { messages, again: sending.again, wording, ...(await reachOf(subject)) });
  if (receipt.outcome === "pending") return acted(subject, "pending", receipt.message);

  // A process that has just taken the run over may not have stored the order yet.
  for (let tries = 1; ; tries++, await sleep(POLL_MS)) {
    const { pid } = await runs.status(history.run.runId);
    const now = await readAgain(subject);
    if (now.records.messages(plan, issue).some((each) => each.key === key)) return outcomeOf(now, sending);
    if (pid !== undefined && tries < MOST_TRIES) continue;
    return acted(now, "pending", `The request is kept, and takes effect once run ${history.run.runId} goes on.`);
  }
}

/** For what is under way already. An empty request resumes a run whose process has died. */
export async function follow(subject: Subject, sending: Sending): Promise<Acted> {
  await subject.runs.amend(subject.history.run.runId, { only: prefixOf(subject) });
  return outcomeOf(subject, sending);
}

/** Waits while a process is at work on the issue. */
async function outcomeOf(subject: Subject, { success, waitMs = Infinity }: Sending): Promise<Acted> {
  const { runs, history, issue } = subject;
  for (let giveUpAt = performance.now() + waitMs, seen = "", now = subject; ; await sleep(POLL_MS)) {
    const version = runs.version();
    const { status, pid, temporal } = await runs.status(history.run.runId);
    const isOwned = temporal ? status === "running" : pid !== undefined;
    if (version !== seen || !isOwned) [now, seen] = [await readAgain(subject), version];
    const done = success(now.issue);
    if (done) return acted(now, "done", done);
    const { kind, label, detail } = now.issue.standing;
    const isBusy = kind === "landing" || kind === "working" || kind === "queued";
    if (!isBusy && kind !== "waiting") return acted(now, "blocked", `${issue.id}: ${label}. ${detail}`);
    if (isBusy && !isOwned) {
      const why = ownCommand(temporal, "why", history.run.runId);
      return acted(
        now,
        "pending",
        `${issue.id} has not ended, and no process is at work on it. Ask again, or see: ${why}`,
      );
    }
    if (!isBusy || performance.now() >= giveUpAt) return acted(now, "pending", `${issue.id}: ${label}. ${detail}`);
  }
}

/**
 * An order sets nothing going but its own issue. Other issues that were stopped stay so, and what a workflow of the
 * user's has done after its convergence is not done again.
 */
async function reachOf(subject: Subject): Promise<GivenAmendment> {
  const { runs, history, all, convergence } = subject;
  const { kind, status } = await runs.status(history.run.runId);
  const only = prefixOf(subject);
  if (kind !== CONVERGE_KIND) return { only };
  const hasOthers = wouldStirOthers(subject, all, status);
  return { outdated: convergence, only: hasOthers ? only : undefined, needsNoKey: !hasOthers || isHalted(status) };
}

/** While a run writes its result, which takes a moment, it refuses what would outdate that. */
async function amend(subject: Subject, amendment: GivenAmendment): Promise<Receipt> {
  const { runs, history, convergence } = subject;
  for (let tries = 1; ; tries++, await sleep(POLL_MS)) {
    try {
      return await runs.amend(history.run.runId, amendment);
    } catch (error) {
      if (!amendment.outdated || tries === MOST_TRIES || !SmithersError.is(error, "INVALID_INPUT")) throw error;
      const { tasks, run } = (await readAgain(subject)).history;
      const isEnding = tasks.get(convergence)?.state !== "pending" && (tries === 1 || run.status === "running");
      if (!isEnding) throw error;
    }
  }
}
