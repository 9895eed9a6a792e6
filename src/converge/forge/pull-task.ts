import { SmithersError } from "../../system/errors.ts";
import { Task, type TaskRun } from "../../workflow/components.ts";
import type { Children } from "../../workflow/element.ts";
import { isLost, nextTurnOf, type Standing } from "../backlog/standing.ts";
import { withContext } from "../context.ts";
import type { Plan } from "../plan/schema.ts";
import type { Records } from "../record-reader.ts";
import { RECORD, type RoundRecord } from "../records.ts";
import { isToBePublished, publishedOf } from "./published.ts";

/** Nothing for a round that a later one has overtaken before it went out. */
export function pullTask(
  records: Records,
  plan: Plan,
  { issue, rounds, parents }: Standing,
  round: RoundRecord,
): Children {
  if (!isToBePublished(round)) return undefined;
  if (round !== rounds.at(-1) && !records.output("pull", issue, round.number)) return undefined;
  const awaited = parents.filter(
    (parent) => parent.phase !== "merged" && !isLost(parent) && !publishedOf(records, plan, parent.issue),
  );
  // If that question is denied, the parent's next turn never comes.
  if (awaited.some(({ phase }) => phase === "asking")) return undefined;
  return Task({
    id: records.idOf("pull", issue, round.number),
    label: "open a pull request",
    output: RECORD,
    dependsOn: awaited.map((parent) =>
      parent.phase === "proven"
        ? records.idOf("pull", parent.issue, parent.rounds.length)
        : nextTurnOf(records, parent),
    ),
    noRetry: true,
    continueOnFail: true,
    async children(_: unknown, run: TaskRun) {
      const { publish } = await import("./publish.ts");
      return withContext(plan, run, (context) => publish(context, records, issue, run)).catch(waitIfUnavailable);
    },
  });
}

/** The engine waits out a fault of the machine, and tries again. */
function waitIfUnavailable(error: unknown): never {
  throw SmithersError.is(error, "FORGE_UNAVAILABLE") ? new SmithersError("MACHINE_FAULT", error.message) : error;
}
