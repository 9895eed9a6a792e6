// How each candidate of an issue's first round has done, so that a person can compare them.
import type { Usage } from "../../agents/contract.ts";
import { addUsage } from "../../agents/usage.ts";
import { isUnpriced, type Spender } from "../../records/spend.ts";
import { linesChanged } from "../candidates/evidence.ts";
import { CANDIDATE_STEPS, candidatesOf } from "../candidates/record.ts";
import { decide } from "../decide.ts";
import type { Issue } from "../issues/issue.ts";
import type { Proof } from "../options.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { roundOf } from "../round.ts";
import { type RoundResult, resultOfRound, type TaskFacts } from "./rounds.ts";

/** It has the fields of a round once its worker has finished. */
export interface CandidateResult extends Partial<Omit<RoundResult, "outcome">> {
  /** From 1. */
  candidate: number;
  /** `dropped`: its worker did not finish. Absent until that, or the choice, is known. */
  outcome?: "won" | "lost" | "dropped";
  reason?: string;
  /** Its place in the choice. The winner's is 1. */
  rank?: number;
  proof?: Proof;
  linesChanged?: number;
  question?: string;
  usage: Usage;
  /** Some agent reported no cost, so `usage.costUsd` is too low. */
  partlyPriced?: boolean;
}

export interface Contest {
  candidates: CandidateResult[];
  winner?: number;
  /** Of all candidates, and then of the ranking and the choice, each with the step that a person would call it. */
  tasks: { step: (typeof CANDIDATE_STEPS)[number] | "verdict"; task: TaskFacts }[];
  isOpen: boolean;
}

export function contestOf(
  records: Records,
  plan: Plan,
  issue: Issue,
  lookUp: (nodeId: string) => TaskFacts | undefined,
): Contest | undefined {
  const numbers = candidatesOf(records, plan, issue);
  if (numbers.length === 0 || (issue.dependsOn && !records.origin(issue))) return undefined;
  const choice = records.choice(issue);
  const tasks: Contest["tasks"] = [];
  const candidates = numbers.map((candidate): CandidateResult => {
    const own = records.as(candidate);
    const taskOf = (step: (typeof CANDIDATE_STEPS)[number]) => lookUp(own.idOf(step, issue, 1));
    const steps = CANDIDATE_STEPS.flatMap((step) => [taskOf(step) ?? []].flat().map((task) => ({ step, task })));
    tasks.push(...steps);
    const round = { ...roundOf(own, plan, issue, 1), merge: undefined };
    const verdict = round.review && decide(round, 1);
    const attempts = steps.flatMap(({ task }) => task.attempts ?? []);
    const spent: Spender[] = attempts.length > 0 ? attempts : [{ usage: round.work?.usage }];
    const work = taskOf("work");
    const { engine = "", model, seat } = work?.attempts?.at(-1) ?? {};
    const place = choice?.reasons.findIndex((each) => each.candidate === candidate) ?? -1;
    const isDropped = work?.state === "failed" || (choice && place < 0);
    return {
      candidate,
      worker: seat === undefined ? undefined : { engine, model, seat },
      ...resultOfRound({ ...round, verdict }, [round], taskOf("review")),
      outcome: isDropped ? "dropped" : choice && (place === 0 ? "won" : "lost"),
      reason: isDropped ? (work?.reason ?? "Its worker did not finish.") : choice?.reasons[place]?.reason,
      rank: place < 0 ? undefined : place + 1,
      proof: round.checks?.evidence.strength?.proof,
      linesChanged: round.checks && linesChanged(round),
      question: round.work?.question,
      usage: spent.reduce<Usage>((sum, { usage }) => addUsage(sum, usage), {}),
      partlyPriced: spent.some(isUnpriced),
    };
  });
  for (const step of ["rank", "choose"] as const) {
    const task = lookUp(records.idOf(step, issue, 1));
    if (task) tasks.push({ step: "verdict", task });
  }
  return { candidates, winner: choice?.winner, tasks, isOpen: !choice };
}
