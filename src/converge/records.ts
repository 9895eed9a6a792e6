// What the tasks of a convergence output. With the commits that they name, this is all of its state.

import { z } from "zod";
import type { Usage } from "../agents/contract.ts";
import type { SecretPlace } from "../git/added-secrets.ts";
import type { AgentIdentity } from "../records/runs.ts";
import type { Feedback } from "./feedback.ts";
import type { Published } from "./forge/published.ts";
import type { Issue } from "./issues/issue.ts";
import type { Proof } from "./options.ts";
import type { Route } from "./orders.ts";
import type { Plan } from "./plan/schema.ts";
import type { Flag } from "./proof/flags/flag.ts";
import type { Untested } from "./proof/probes/record.ts";
import type { Citation, Finding, GuardedEdit, Review } from "./review/contract.ts";
import type { Contradiction, FileChange, TestReport, TraceEvidence } from "./trace/evidence.ts";
import type { Dispute, WithheldEvidence, WithheldOutputs } from "./withheld/record.ts";

/** The `output` of these tasks. Only our own code writes them, so they are typed here and not validated. */
export const RECORD = z.unknown();

/** One command, as the supervisor ran it in a clean checkout. */
export interface CheckRun {
  command: string;
  ok: boolean;
  /** How it ended: "exited with 1", "was stopped after 10m 00s". */
  ending: string;
  exitCode?: number;
  /** Set if the command never ran, because the set-up before it failed. `output` is then the set-up's. */
  setupFailed?: boolean;
  durationMs: number;
  /** The start and the end of it. */
  output: string;
  report?: TestReport;
  /** Tracked files that no longer matched the commit once it had run. */
  rewrote: string[];
  sandboxed: boolean;
  /** On the base: files that it left behind, and that git does not ignore. */
  litter?: string[];
  /** How long the set-up before it took. */
  setupMs?: number;
  /** It failed and then passed. These are the tests that did so, if the runner named them. */
  flaky?: string[];
  /** It counts as `ok` whatever its exit code, because only these tests failed, as they do on the base. */
  knownFailures?: string[];
  /** Where no test is to blame: how many errors a compiler or a linter printed. */
  errors?: number;
  /** Its output speaks of a fault of the machine, so its failure proves nothing. */
  suspect?: string;
}

/** Each issue's checks on the base, by the issue's id. */
export type Baseline = Record<string, CheckRun[]>;

export interface Candidate {
  /** Its only parent is the round's base, unless the round's start names others. */
  commit: string;
  tree: string;
}

export interface Work extends Candidate {
  /** A: an agent in this process. B: a session on a runtime. */
  path: "A" | "B";
  /** The worker's place in the chain. */
  rung: number;
  worker: AgentIdentity;
  sessionId?: string;
  usage?: Usage;
  trace: TraceEvidence;
  /** Files that the worker wrote and that are not in the commit: git ignores them, or they are litter. */
  ignored: string[];
  /** Its edits that no commit can hold: they are inside another repository, or would lose their encryption. */
  dropped?: string[];
  /** Where its files held secrets, which the commit does not. */
  secrets?: SecretPlace[];
  /** What a person sent it while it worked. */
  messages: string[];
  /** What it asks of a person. Its files are then kept, and not judged. */
  question?: string;
  dispute?: Dispute;
}

export interface TestEdit {
  path: string;
  role: "test" | "runner";
  kind: FileChange["kind"];
}

/** What the supervisor saw for itself. */
export interface SupervisorEvidence extends Partial<Untested> {
  filesChanged: FileChange[];
  diff: string;
  /** `diff` is only the start of it. The reviewer always gets the whole. */
  diffCut: boolean;
  checks: (CheckRun & { id: string; onBase?: Pick<CheckRun, "ok" | "ending" | "report"> })[];
  /** The edits to tests and runners, and the checks with those edits undone. */
  goalposts?: { moved: TestEdit[]; checks: CheckRun[] };
  /** The checks on the base with only the change's tests. `failWithoutChange` is absent if that cannot be told. */
  newTests?: { files: string[]; failWithoutChange?: boolean; ran?: boolean; checks: CheckRun[] };
  /** How much the passing checks show. */
  strength?: Strength;
  /** Changed lines that may pass the checks without doing the job. */
  flags?: Flag[];
  /** Edits to CI's configuration and to `.smithers/`. Only a person merges them. */
  automation?: string[];
  withheld?: WithheldEvidence;
}

export interface Strength {
  proof: Proof;
  reason: string;
  /** False for a change to nothing but docs, tests and lists of dependencies. */
  changesSource: boolean;
}

/** Something that must hold: the issue's constraints, and the supervisor's own rules. */
export interface Requirement {
  id: string;
  kind: "check" | "statement" | "protect" | "rule";
  text: string;
}

export interface Verdict extends Omit<Requirement, "id"> {
  constraint: string;
  /** `not-judged`: the round was rejected before it came to this. */
  verdict: "pass" | "fail" | "not-judged";
  reason: string;
  /** The one git tree that it holds for. */
  tree: string;
  by: "supervisor" | "reviewer";
  citations?: Citation[];
}

export interface CheckedRound extends Candidate {
  base: string;
  evidence: SupervisorEvidence;
  contradictions: Contradiction[];
  /** Edits that stand only if the reviewer approves them. */
  edits: GuardedEdit[];
  /** On what needs no reviewer. */
  verdicts: Verdict[];
  /** The earlier round that had this very tree, and whose evidence this is. */
  repeats?: number;
  /** The search for what no test needs comes next. */
  probe?: boolean;
}

/** All that a round needs to know in order to begin. */
export interface Start {
  base: string;
  /** The commit whose files it begins with. */
  from: string;
  /** The parents of its commit, where commits that exist already are to be kept. Default: the base. */
  parents?: string[];
  /** `merge`: no worker runs, and `from` is proven again as it is. */
  kind: "work" | "merge";
  /** Counting this one. */
  roundsLeft: number;
  /** Rungs that have stalled. */
  stalled: number[];
  /** How many rounds in a row have fixed nothing. */
  fruitless: number;
}

export type Next =
  | { kind: "converged" }
  | { kind: "again"; start: Start }
  | { kind: "ask"; question: string }
  /** `interrupted`: it would have gone on, but feedback has come. */
  | { kind: "stop"; reason: string; interrupted?: boolean };

/** The end of a round. Renders read it, so it is kept small. */
export interface Decision {
  verdicts: Verdict[];
  findings: Finding[];
  /** What is wrong, in terms that can be compared from round to round. */
  problems: string[];
  reviewed: boolean;
  probed?: boolean;
  /** Why the work moves to the next rung. */
  stall?: string;
  /** The round that the issue's branch shows. */
  best?: { round: number; commit: string; branch: string };
  /** That of the checks of a round which converged, for a reader that skips the evidence. */
  proof?: Proof;
  /** Why a converged change is not merged without a person. */
  held?: string;
  /** The tests that were excused, by check. */
  knownFailures?: Record<string, string[]>;
  next: Next;
}

/** Where an issue begins, if not at the plan's base. */
export interface Origin extends Pick<Start, "base" | "from" | "parents"> {
  /** These files of `from` hold markers. */
  conflicts: string[];
  /** Its checks and those of its dependencies, on `base`. */
  baseline: CheckRun[];
  /** The commits of its dependencies. */
  builtOn: string[];
}

/** The accepted round of an earlier run, which stands as round 1 of this one. `origin.from` is its commit. */
export interface Earlier {
  runId: string;
  author?: Pick<Work, "path" | "worker">;
  origin: Origin;
  checks: CheckedRound;
  verdict: Decision;
  merge?: Merged;
  /** The branch that it was merged into. */
  into?: string;
  hasBranch?: boolean;
}

export interface Merged {
  kind: "merged";
  commit: string;
  /** Of one that followed another: its round that landed. */
  round?: number;
  /** Set if the change was proven again with others on top of it or below it. */
  batch?: {
    /** The parent and the tree of `commit`. */
    base: string;
    tree: string;
    /** The tree that the checks ran on, to which the target moved. */
    proven: string;
    size: number;
    checks: Pick<CheckRun, "command" | "ending" | "report" | "flaky">[];
  };
  /** The later issues that landed with this one, by id. */
  followers?: Record<string, Merged>;
  /** The issue that came next, and the checks that failed with it. */
  rejected?: { id: string; commands: string[] };
}

export type Landing =
  | Merged
  | { kind: "blocked"; reason: string }
  /** The target has moved on. `start.from` is the change on top of it, with markers in `conflicts`. It must pass all the checks of `baseline`. */
  | { kind: "moved"; start: Start; conflicts: string[]; baseline: CheckRun[] };

/** How an issue that had ended goes on, at a person's word. */
export interface Revision {
  start: Start;
  baseline: CheckRun[];
  conflicts: string[];
  /** What has been said since the last revision. */
  feedback: Feedback[];
  /** How many of the issue's messages have now been taken in. */
  heard: number;
  /** The round that judged the files which it begins with, if one did. */
  follows?: number;
  /** Where the issue's branch stood. */
  tip?: string;
}

export interface RoundOutputs extends WithheldOutputs {
  revision: Revision;
  work: Work;
  checks: CheckedRound;
  untested: Untested;
  review: Review;
  verdict: Decision;
  answer: { text: string };
  merge: Landing;
  pull: Published;
}

export type Step = keyof RoundOutputs;

/** A round, as far as it has come. */
export interface RoundRecord extends Partial<RoundOutputs>, Route {
  number: number;
  /** That of a reopened round stands in until its `revision` is known. */
  start: Start;
  /** It begins with a revision. */
  reopened?: boolean;
  /** How many of the issue's messages it knows of. */
  heard?: number;
  /** More have come. */
  hasNews?: boolean;
}

export const branchOf = (plan: Plan, issue: Issue) => `smithers/${issue.id}-${plan.key.slice(0, 6)}`;
