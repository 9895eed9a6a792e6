// The JSON of the HTTP API, for its clients. This file holds only types, so a browser bundle may import it.

import type { SessionInfo, Trace } from "../agents/runtime.ts";
import type { CodeBroadcast } from "../coding-agent/contract.ts";
import type { GivenComment } from "../converge/diff/comments.ts";
import type { DiffResult } from "../converge/diff/read.ts";
import type { Acted } from "../converge/finish/send.ts";
import type { ConvergeResult } from "../converge/report/result.ts";
import type { RunEvent } from "../records/events.ts";
import type { Budget, RunStatus } from "../records/runs.ts";
import type { NodeReport } from "../runs/inspect.ts";
import type { RunOverview } from "../runs/overview.ts";
import type { Receipt } from "../runs/receipt.ts";
import type { Status } from "../runs/status.ts";
import type { Blocker, Explanation } from "../runs/why.ts";
import type { UsageBlock, UsageReport } from "../seats/usage.ts";
import type { WatchedRepository } from "../watch/report.ts";
import type { Comparison } from "./diff.ts";
import type { Delivery, KnownRepository, Overview, RepositoryDefaults } from "./overview/types.ts";

export type { DiffFile, DiffLine, DiffMark } from "../converge/diff/files.ts";
export type { Acted, DiffResult, GivenComment };

/** What each `GET` under `/api` answers. Those in `LiveRoute` can also be streamed. */
export interface Reads {
  /** `?since=`. */
  "/overview": Overview;
  "/repositories": { repositories: KnownRepository[] };
  /** `?repository=`. */
  "/repositories/defaults": RepositoryDefaults;
  /** `?status=`, `?limit=` (100), `?offset=`. */
  "/runs": RunList;
  "/runs/:runId": RunDetail;
  "/runs/:runId/why": Explanation;
  "/runs/:runId/view": RunView;
  /** `?nodeId=`, and `?iteration=` or `?scope=`. */
  "/runs/:runId/output": { output: unknown };
  /**
   * `?nodeId=`, `?iteration=`, `?after=`, `?limit=` (500). As a stream, each message is one event with its `seq` as id,
   * and a message named `end` follows the last event of a run that has ended.
   */
  "/runs/:runId/events": EventPage;
  /** 404 for a run with no convergence. */
  "/runs/:runId/converge": ConvergeResult;
  /** `?issue=`, one of `?round=`, `?candidate=` and `?commit=`, `?path=`, `?omit=` (`text` or `lines`). */
  "/runs/:runId/diff": DiffResult;
  /** `?issue=`. */
  "/runs/:runId/candidates": Comparison;
  /** `?issue=`. */
  "/runs/:runId/pull-text": { issue: string; branch: string | null; title: string; body: string };
  "/sessions": { sessions: SessionInfo[] };
  /** As a stream, each entry is a message named `$activity`, and one named `end` says that the session is at rest. */
  "/sessions/:sessionId/trace": Trace;
  /** As a stream, each is a message named by its type, and one named `end` follows `code.done`. */
  "/code/:sessionId/events": { events: CodeBroadcast[] };
  "/approvals": { approvals: Approval[] };
  "/seats": { reports: UsageReport[] };
  "/watched": { repositories: WatchedRepository[] };
}

/**
 * Asked for `text/event-stream`, these send a message named `snapshot`, and another whenever the answer changes.
 * `/runs/:runId/view` sends one `snapshot` with no tasks, and lists of them in messages named `tasks`. A `ViewPatch`
 * named `patch` says that those were all, and another follows each change.
 */
export type LiveRoute = "/overview" | "/runs" | "/runs/:runId/view" | "/runs/:runId/converge" | "/approvals" | "/seats";

/** Which request a reply is for. `requestId` alone is exact. */
export interface Addressed {
  requestId?: string;
  nodeId?: string;
  iteration?: number;
  scope?: string;
}

/** What each `POST` under `/api` takes, and what it answers. */
export interface Writes {
  "/overview/looked": [Record<string, never>, { since: string }];
  "/repositories/converge": [
    { repository: string; task: string; agent?: string; delivery?: Delivery },
    { runId: string; status: RunStatus; notices: string[] },
  ];
  "/runs/:runId/approve": [Addressed & { note?: string; by?: string }, Receipt];
  "/runs/:runId/deny": [Addressed & { note?: string; by?: string }, Receipt];
  "/runs/:runId/answer": [Addressed & { nodeId: string; value: unknown; by?: string }, Receipt];
  "/runs/:runId/steer": [{ text: string; nodeId?: string; by?: string }, Receipt];
  "/runs/:runId/revise": [
    {
      text?: string;
      comments?: GivenComment[];
      commit?: string;
      issue?: string;
      by?: string;
      key?: string;
      dropTests?: string[];
    },
    Receipt & { issue: string },
  ];
  "/runs/:runId/merge": [{ commit: string; issue?: string; by?: string; waitMs?: number }, Acted];
  "/runs/:runId/pull": [{ commit: string; issue?: string; by?: string; waitMs?: number }, Acted];
  "/runs/:runId/close": [{ issue?: string; wholeRun?: boolean; note?: string; by?: string }, Acted];
  "/runs/:runId/retry": [{ issue?: string; nodeId?: string; iteration?: number; scope?: string }, Receipt];
  "/runs/:runId/resume": [{ file?: string; maxConcurrency?: number; budget?: Budget }, Receipt];
  "/runs/:runId/cancel": [{ by?: string }, Receipt];
  "/seats/unblock": [{ label: string }, { lifted: UsageBlock[] }];
  /** Asks the providers, as `smithers usage --fresh` does. */
  "/seats/refresh": [Record<string, never>, { reports: UsageReport[] }];
}

/** The body of every answer with a status of 400 or more, and of a stream's message named `error`. */
export interface ApiError {
  error: { code: string; message: string };
}

/** A login link ends in `#login=CODE`. `POST /login` trades that code for the token of `Authorization: Bearer`. */
export type Login = [{ code: string }, { token: string }];

export interface RunRow extends RunOverview {
  /** It is paused, a task of it waits for a person, or it has a failure or a lost process that nobody has closed. */
  needsPerson: boolean;
}

export interface RunList {
  /** Those that need a person, then those that have not ended, then the rest. Each group has its newest first. */
  runs: RunRow[];
  /** Before `limit` and `offset`. */
  total: number;
}

export interface RunDetail extends Status {
  output?: unknown;
}

export interface Approval extends Blocker {
  runId: string;
  /** The workflow's. */
  name: string;
  nodeId: string;
  /** A decision is approved or denied. An answer must fit `schema`. */
  wants: "decision" | "answer";
}

export interface TaskRow extends NodeReport {
  /** Unique in its run. */
  key: string;
}

export interface RunHead {
  run: Status;
  /** `/runs/:runId/converge` has something to say. */
  converges: boolean;
  /** The first 200, with those that wait for a person first. */
  blockers: Blocker[];
  /** Each status that the run has had, oldest first, and since when. A timeline takes its parked time from these. */
  statuses: { status: RunStatus; at: string }[];
}

/** All that a page about one run needs, less outputs and transcripts. */
export interface RunView extends RunHead {
  input: unknown;
  /** In the order in which the run met them. */
  tasks: TaskRow[];
}

export interface ViewPatch extends RunHead {
  /** Those that are new or have changed. */
  tasks: TaskRow[];
  /** The keys of those that are gone. */
  removed: string[];
}

export interface EventPage {
  events: (RunEvent & { seq: number })[];
  /** The `after` of the next page. */
  next: number;
  more: boolean;
}
