import type { Reads, Writes } from "../../operations/api-types.ts";
import * as code from "../../operations/code.ts";
import { converge, verify } from "../../operations/converge.ts";
import { getConvergence, getPullText } from "../../operations/convergence.ts";
import { getCandidates, getDiff } from "../../operations/diff.ts";
import { listEvents } from "../../operations/events.ts";
import { close, merge, openPull, revise } from "../../operations/finish.ts";
import { resumeRun, startRun } from "../../operations/launch.ts";
import type { Operation } from "../../operations/operation.ts";
import { markLooked, overview } from "../../operations/overview.ts";
import { convergeInKnown, getRepository, listRepositories } from "../../operations/repositories.ts";
import * as actions from "../../operations/run-actions.ts";
import * as reports from "../../operations/run-reports.ts";
import { listSeats, refreshSeats, unblockSeat } from "../../operations/seats.ts";
import * as sessions from "../../operations/sessions.ts";
import { listWatched } from "../../operations/watch.ts";
import { codeBroadcasts, runEvents, type Stream, sessionActivity, snapshotsOf, viewPatches } from "./streams.ts";

/** By path under `/api`. An operation's arguments are the path's parameters, with the query or else the body. */
export const READS: { [Path in keyof Reads]: Operation<Reads[Path]> } = {
  "/overview": overview,
  "/repositories": listRepositories,
  "/repositories/defaults": getRepository,
  "/runs": reports.listRuns,
  "/runs/:runId": reports.getRun,
  "/runs/:runId/why": reports.why,
  "/runs/:runId/view": reports.viewRun,
  "/runs/:runId/output": reports.getOutput,
  "/runs/:runId/events": listEvents,
  "/runs/:runId/converge": getConvergence,
  "/runs/:runId/diff": getDiff,
  "/runs/:runId/candidates": getCandidates,
  "/runs/:runId/pull-text": getPullText,
  "/sessions": sessions.listSessions,
  "/sessions/:sessionId/trace": sessions.readSessionTrace,
  "/code/:sessionId/events": code.codeEvents,
  "/approvals": reports.listApprovals,
  "/seats": listSeats,
  "/watched": listWatched,
};

/** The reads that can also be asked for as `text/event-stream`. */
export const STREAMS: Record<string, Stream> = {
  "/overview": snapshotsOf(overview),
  "/runs": snapshotsOf(reports.listRuns),
  "/runs/:runId/view": viewPatches,
  "/runs/:runId/events": runEvents,
  "/runs/:runId/converge": snapshotsOf(getConvergence),
  "/sessions/:sessionId/trace": sessionActivity,
  "/code/:sessionId/events": codeBroadcasts,
  "/approvals": snapshotsOf(reports.listApprovals),
  "/seats": snapshotsOf(listSeats),
} satisfies { [Path in keyof Reads]?: Stream };

export const WRITES: { [Path in keyof Writes]: Operation<Writes[Path][1]> } & Record<string, Operation> = {
  "/overview/looked": markLooked,
  "/repositories/converge": convergeInKnown,
  "/runs": startRun,
  "/converge": converge,
  "/verify": verify,
  "/runs/:runId/revise": revise,
  "/runs/:runId/merge": merge,
  "/runs/:runId/pull": openPull,
  "/runs/:runId/close": close,
  "/runs/:runId/approve": actions.approve,
  "/runs/:runId/deny": actions.deny,
  "/runs/:runId/answer": actions.answerTask,
  "/runs/:runId/steer": actions.steer,
  "/runs/:runId/send": actions.sendMessage,
  "/runs/:runId/retry": actions.retryTask,
  "/runs/:runId/resume": resumeRun,
  "/runs/:runId/cancel": actions.cancel,
  "/seats/unblock": unblockSeat,
  "/seats/refresh": refreshSeats,
  "/code.run": code.codeRun,
  "/code.steer": code.codeSteer,
  "/code.stop": code.codeStop,
  "/code.status": code.codeStatus,
  "/code.history": code.codeHistory,
  "/code.chat": code.codeChat,
  "/session.open": sessions.openSession,
  "/session.send": sessions.sendToSession,
  "/session.stop": sessions.stopSession,
  "/session.read-key": sessions.readSessionKey,
  "/session.read-trace": sessions.readSessionTrace,
};
