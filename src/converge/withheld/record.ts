// What the tasks around a withheld test output. A worker's workspace borrows the repository's objects, so until the
// tests join the change they are text in these outputs, and git never sees them.
import type { Usage } from "../../agents/contract.ts";
import type { CheckedRound, RoundRecord } from "../records.ts";
import type { Review } from "../review/contract.ts";
import type { LooseFile } from "../workspace/files.ts";

export interface TestFile extends LooseFile {
  /** The base's text, if the tester has added to a file that was there. */
  was?: string;
}

/** A file of the tester's that counts for nothing. */
export interface Dropped {
  path: string;
  reason: string;
}

export interface Written {
  /** Each stands or falls by itself. */
  tests: TestFile[];
  /** Helpers and data. */
  support: TestFile[];
  dropped: Dropped[];
  usage?: Usage;
}

export interface Vetting {
  /** Those that fail on the base as they should. `isCounted`: a runner counted more tests with it. */
  kept: { path: string; isCounted: boolean }[];
  dropped: Dropped[];
}

/** What a worker says against tests that it has failed. */
export interface Dispute {
  paths: string[];
  argument: string;
}

/** Empty if the round was not accepted. */
export interface Joining {
  /** It takes the place of the round's own: with the tests in the commit, or with them dropped. */
  checks?: CheckedRound;
}

export interface WithheldOutputs {
  tests: Written;
  vetting: Vetting;
  dispute: Review;
  join: Joining;
}

export interface WithheldTest {
  path: string;
  /** `not-run`: the checks go first. */
  status: "passed" | "failed" | "not-run" | "dropped";
  /** How it failed, or why it was dropped. */
  reason?: string;
  /** Of a failure, without the test's source. */
  output?: string;
  /** The worker's argument against it, and the reviewer's answer. */
  dispute?: string;
  ruling?: string;
  /** Its path in the change, once it has joined. */
  joinedAs?: string;
  /** What a later round has done to that file. */
  edit?: { round: number; kind: "update" | "delete" };
}

export interface WithheldEvidence {
  tests: WithheldTest[];
  /** The paths of the helpers and data that have joined the change with them. */
  support?: string[];
  /** Why there is no test. */
  problem?: string;
}

/** A round's record with what its `join` made of it. The reviewer was shown the tests, so its verdicts hold with them. */
export function withJoined<Round extends RoundRecord>(round: Round): Round {
  const checks = round.join?.checks;
  return checks ? { ...round, checks, review: round.review && { ...round.review, tree: checks.tree } } : round;
}
