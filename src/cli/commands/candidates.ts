import type { Command } from "commander";
import { perform } from "../../operations/context.ts";
import { type Comparison, getCandidates } from "../../operations/diff.ts";
import { describeAgent } from "../../records/runs.ts";
import { ownCommand } from "../../system/own-command.ts";
import { counted } from "../../system/wording.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";
import { formatCost, oneLine, paint } from "../text.ts";

const SIGNS = { pass: paint("green", "✓"), fail: paint("red", "✗"), "not-judged": paint("dim", "·") };

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .option("--issue <id>", "one of the run's issues (default: the first)")
    .action(async (runId: string, flags: RunFlags & { issue?: string }) => {
      const result = await perform(getCandidates, { runId, issue: flags.issue }, flags.temporal);
      const read = ownCommand(flags.temporal, "diff", runId, "--issue", result.issue, "--candidate", "N");
      print(flags, result, ({ candidates }) => [...candidates.map(candidateText), `To read one: ${read}`].join("\n\n"));
    });
}

function candidateText(each: Comparison["candidates"][number]): string {
  const { candidate, worker, outcome = "open", reason, proof, linesChanged, usage, verdicts } = each;
  const facts = [
    worker && describeAgent(worker),
    proof && `proof: ${proof}`,
    linesChanged !== undefined && counted(linesChanged, "changed line"),
    usage.costUsd === undefined ? "no price reported" : formatCost(usage.costUsd),
  ];
  return [
    `${paint("bold", `Candidate ${candidate}: ${outcome}`)} · ${oneLine(facts.filter(Boolean).join(" · "))}`,
    ...(reason ? [`  ${oneLine(reason)}`] : []),
    ...verdicts.map(
      ({ text, verdict, reason }) => `  ${SIGNS[verdict]} ${oneLine(verdict === "fail" ? `${text}: ${reason}` : text)}`,
    ),
  ].join("\n");
}
