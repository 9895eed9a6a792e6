import { converge, verify } from "../../operations/converge.ts";
import { convergenceSummary, getPullText } from "../../operations/convergence.ts";
import { getCandidates, getDiff } from "../../operations/diff.ts";
import { listFewEvents } from "../../operations/events.ts";
import { close, merge, openPull, revise } from "../../operations/finish.ts";
import { resumeRun, startRun } from "../../operations/launch.ts";
import type { Operation } from "../../operations/operation.ts";
import { briefOverview } from "../../operations/overview.ts";
import { listRepositories } from "../../operations/repositories.ts";
import * as actions from "../../operations/run-actions.ts";
import * as reports from "../../operations/run-reports.ts";
import { listSeats, unblockSeat } from "../../operations/seats.ts";
import { listWatched } from "../../operations/watch.ts";

/** These change nothing, so a client need not ask its user before each call. */
export const READ_TOOLS: Record<string, Operation> = {
  overview: briefOverview,
  list_runs: reports.listRuns,
  get_run: reports.getRun,
  why: reports.why,
  get_output: reports.getOutput,
  get_events: listFewEvents,
  get_convergence: convergenceSummary,
  get_diff: getDiff,
  get_candidates: getCandidates,
  get_pull_text: getPullText,
  list_approvals: reports.listApprovals,
  list_seats: listSeats,
  list_watched: listWatched,
  list_repositories: listRepositories,
};

export const WRITE_TOOLS: Record<string, Operation> = {
  start_run: startRun,
  converge,
  verify,
  revise,
  merge,
  open_pull: openPull,
  close,
  resume_run: resumeRun,
  steer: actions.steer,
  approve: actions.approve,
  deny: actions.deny,
  answer: actions.answerTask,
  retry_task: actions.retryTask,
  cancel: actions.cancel,
  unblock_seat: unblockSeat,
};
