import type { Command } from "commander";
import { describeAgent } from "../../records/runs.ts";
import { withRuns } from "../../runs/open.ts";
import type { Blocker, Explanation, RungReport } from "../../runs/why.ts";
import { formatMoment, withLocalTimes } from "../../system/duration.ts";
import { listed } from "../../system/wording.ts";
import { addTemporalFlag, type RunFlags } from "../flags.ts";
import { jsonText, print } from "../print.ts";
import { paragraph } from "../run-text.ts";
import { colourOf, indent, oneLine, paint, plain } from "../text.ts";

const MOST_SHOWN = 8;

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .action(async (id: string, flags: RunFlags) => {
      print(flags, await withRuns(flags.temporal, (runs) => runs.explain(id)), describe);
    });
}

function describe({ summary, blockers, inferenceError }: Explanation): string {
  // A thousand tasks behind one wall are one thing to know.
  const groups = new Map<string, [Blocker, ...Blocker[]]>();
  for (const blocker of blockers) {
    const key = [blocker.kind, blocker.reason, blocker.kind === "waiting-approval" && blocker.nodeId].join();
    groups.get(key)?.push(blocker) ?? groups.set(key, [blocker]);
  }
  // A run may have gone on past many failures, and they must not crowd out what it waits for.
  const isFailure = ([{ kind }]: [Blocker, ...Blocker[]]) => Number(kind === "failed");
  const shown = [...groups.values()]
    .sort((a, b) => isFailure(a) - isFailure(b))
    .slice(0, MOST_SHOWN)
    .map(describeGroup);
  if (groups.size > MOST_SHOWN) shown.push(`${groups.size - MOST_SHOWN} more are listed with --json.`);
  if (inferenceError) {
    shown.push(
      `The last search for a model, at ${formatMoment(Date.parse(inferenceError.at))}:\n${indent(plain(inferenceError.message))}`,
    );
  }
  return [paragraph(withLocalTimes(summary)), ...shown].join("\n\n");
}

function describeGroup(group: [Blocker, ...Blocker[]]): string {
  const [{ kind, nodeId, reason, until, unblocker, rungs = [], schema, queued }] = group;
  const subject = nodeId === null ? "The run" : listed(group.map((blocker) => oneLine(blocker.nodeId ?? "")));
  const rungsSayIt = rungs.length > 0 && reason.startsWith("No agent can take");
  const lines = [
    `${paint("bold", subject)}: ${paint(colourOf(kind), kind)}${untilText(until)}`,
    paragraph(rungsSayIt ? (reason.split("\n", 1)[0] ?? "") : reason, "  "),
    ...(queued ? [paragraph(queued, "  ")] : []),
    ...rungs.flatMap(describeRung),
    ...(schema && unblocker.startsWith("smithers answer ")
      ? [paragraph(`The answer must fit: ${jsonText(schema)}`, "  ")]
      : []),
    // A command is never broken, so that it can be copied.
    `  ${ADVICE[kind]}: ${paint("bold", plain(unblocker))}${kind === "waiting-approval" && !schema ? " (or deny)" : ""}`,
  ];
  return lines.join("\n");
}

function describeRung(rung: RungReport): string[] {
  return [
    paragraph(`${describeAgent(rung)}: ${rung.kind}${untilText(rung.until)}`, "  "),
    paragraph(rung.reason, "    "),
    ...(rung.unblocker ? [`    If the limit has lifted: ${plain(rung.unblocker)}`] : []),
  ];
}

const untilText = (until: string | undefined) => (until ? ` until ${formatMoment(Date.parse(until))}` : "");

const ADVICE: Record<Blocker["kind"], string> = {
  "waiting-quota": "To try every agent now",
  "retry-backoff": "To try now",
  "machine-fault": "Once that is fixed, to try now",
  "waiting-timer": "If no process is running it",
  "waiting-approval": "To reply",
  failed: "Once that is fixed",
  paused: "To go on",
  "no-owner": "To go on",
  "no-worker": "In a checkout of the project, on a machine that can do the work",
};
