import type { Command } from "commander";
import { withRuns } from "../../runs/open.ts";
import type { Status } from "../../runs/status.ts";
import { clip } from "../../system/clip.ts";
import { withLocalTimes } from "../../system/duration.ts";
import { invalidInput } from "../../system/errors.ts";
import { ownCommand } from "../../system/own-command.ts";
import { counted } from "../../system/wording.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { print } from "../print.ts";
import { headline, paragraph, poolTable } from "../run-text.ts";
import { colourOf, oneLine, paint, plain } from "../text.ts";

const MOST = { questions: 5, characters: 600 };

type Flags = RunFlags & { since?: string; all?: boolean };

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("[runId]", "default: all issues and runs")
    .option("--since <time>", "with no run: show what ended in a span such as 12h, or since a date")
    .option("-a, --all", "with no run: show every row of a long section (JSON has all)")
    .action(async (id: string | undefined, flags: Flags) => {
      if (id === undefined) return showOverview(flags);
      if (flags.since !== undefined || flags.all) throw invalidInput("--since and --all are for status with no run.");
      print(flags, await withRuns(flags.temporal, (runs) => runs.status(id)), describe);
    });
}

async function showOverview(flags: Flags): Promise<void> {
  const [{ perform }, { overview }, { noteLook }, { describeOverview }] = await Promise.all([
    import("../../operations/context.ts"),
    import("../../operations/overview.ts"),
    import("../../operations/overview/looks.ts"),
    import("../overview-text.ts"),
  ]);
  const { since, temporal, json } = flags;
  print(flags, await perform(overview, { since }, temporal), (result) => describeOverview(result, flags));
  // What a script reads, the person has not seen.
  if (process.stdout.isTTY && !json && since === undefined) await noteLook();
}

function describe(status: Status): string {
  const { total, ...counts } = status.counts;
  const states = Object.entries(counts).flatMap(([state, count]) =>
    count > 0 ? paint(colourOf(state), `${count} ${state}`) : [],
  );
  const tasks = [counted(total, "task"), states.join(", ")].filter(Boolean).join(": ");
  const pool = status.modelMix.length > 0 ? ["", poolTable(status.modelMix)] : [];
  const going = status.temporal ? /^Running/.test(status.verdict) : status.pid !== undefined;
  const needsHelp = going ? status.counts.waiting > 0 : !/^(finished|cancelled)$/.test(status.status);
  const why = ownCommand(status.temporal, "why", status.runId);
  const next = needsHelp ? ["", `What would help: ${why}`] : [];
  const questions = (status.questions ?? []).slice(0, MOST.questions).flatMap(({ text, command }) => {
    return ["", paragraph(clip(oneLine(text), MOST.characters)), `To answer: ${plain(command)}`];
  });
  return [headline(status), paragraph(withLocalTimes(status.verdict)), tasks, ...pool, ...questions, ...next].join(
    "\n",
  );
}
