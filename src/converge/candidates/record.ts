// What is stored of a first round that several workers have tried at once. Candidates are numbered from 1.
import type { Issue } from "../issues/issue.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";

/** Each candidate has its own task for these, with its number at the end of the id: `converge/ISSUE/1/work-2`. */
export const CANDIDATE_STEPS = ["work", "checks", "untested", "review"] as const;

/** The order of the candidates by evidence alone. One whose worker did not finish is not in it. */
export interface Ranking {
  /** From the best down. The evidence does not tell apart those of one tier. */
  tiers: number[][];
}

export interface Choice {
  /** Missing if no worker finished. One worker then has the round, and waits for quota if it must. */
  winner?: number;
  /** Why each candidate that was ranked has won or lost, from the best down. */
  reasons: { candidate: number; reason: string }[];
  /** Those that were put to the reviewer. */
  reviewed: number[];
}

/** Empty if the issue has one worker, as one does whose change exists already. */
export function candidatesOf(records: Records, { candidates = 1, openings = {} }: Plan, issue: Issue): number[] {
  if (candidates < 2 || Object.hasOwn(openings, issue.id) || records.earlier(issue)) return [];
  return Array.from({ length: candidates }, (_, at) => at + 1);
}

/** The refs below it keep each candidate's commit for as long as the run is stored. */
export const candidatesRef = ({ key }: Pick<Plan, "key">) => `refs/candidates/${key}`;
