import { setTimeout as sleep } from "node:timers/promises";
import { type Command, InvalidArgumentError } from "commander";
import type { GivenComment } from "../../converge/diff/comments.ts";
import { readConvergence } from "../../converge/report/stored.ts";
import { perform } from "../../operations/context.ts";
import { revise } from "../../operations/finish.ts";
import { hasEnded } from "../../records/runs.ts";
import type { Driver } from "../../runs/driver.ts";
import { withRuns } from "../../runs/open.ts";
import type { Runs } from "../../runs/runs.ts";
import { reportConvergence } from "../converge/ending.ts";
import { addDriveFlags, type DriveFlags, terminalDriver } from "../drive.ts";
import { addTemporalFlag, repeated } from "../flags.ts";
import { print, say } from "../print.ts";

const POLL_MS = 250;

interface Flags extends DriveFlags {
  issue?: string;
  on?: GivenComment[];
  commit?: string;
  key?: string;
  dropTest?: string[];
}

export function define(command: Command): void {
  command
    .argument("<runId>")
    .argument("[text]", "what should change, or the answer to a worker's question")
    .option("--issue <id>", "needed if the run has several, unless only one has a question")
    .option("--on <path:line: text>", "a comment on a line, or with -line on a removed one (repeatable)", commented)
    .option("--commit <sha>", "the commit that you have read: refuse if the change has moved on")
    .option("--key <key>", "add nothing if the issue has had feedback with this key")
    .option("--drop-test <path>", "a withheld test that is wrong (repeatable)", repeated);
  addDriveFlags(addTemporalFlag(command)).action(reviseRun);
}

function commented(given: string, earlier: GivenComment[] = []): GivenComment[] {
  const [, path, minus, line, text = ""] = /^(.+?):(-?)([1-9]\d*)[:\s](.*)$/s.exec(given) ?? [];
  if (!path) throw new InvalidArgumentError('Write it as "src/add.js:12: what should change".');
  return [...earlier, { path, line: Number(line), side: minus ? "old" : "new", text }];
}

async function reviseRun(id: string, text: string | undefined, flags: Flags): Promise<void> {
  const terminal = terminalDriver(flags);
  let isReported = false;
  const driver: Driver = {
    ...terminal,
    carryOut(launch) {
      isReported = true;
      return terminal.carryOut?.(launch) ?? launch.inBackground();
    },
    onRequest(receipt) {
      isReported = receipt.outcome === "pending" || !!flags.detach;
      if (isReported) terminal.onRequest?.(receipt);
    },
  };
  const { issue, key, dropTest: dropTests, on: comments, commit, temporal } = flags;
  const { runId, status } = await perform(
    revise,
    { runId: id, text, comments, commit, issue, key, dropTests },
    temporal,
    driver,
  );
  if (isReported) return;
  if (flags.detach) return print(flags, { runId, status }, () => `Run ${runId} has had that feedback already.`);
  await withRuns(temporal, (runs) => follow(runs, runId, flags));
}

/** For a run that another process, or a cluster, is running. Leaving does not stop it. */
async function follow(runs: Runs, runId: string, flags: Flags): Promise<void> {
  if (!(await isAtRest(runs, runId, flags))) say(`Waiting for run ${runId}. If you leave, it goes on.`);
  while (!(await isAtRest(runs, runId, flags))) await sleep(POLL_MS);
  reportConvergence(await readConvergence(runs, runId), await runs.result(runId), flags, await runs.waking(runId));
}

async function isAtRest(runs: Runs, runId: string, flags: Flags): Promise<boolean> {
  const { status, pid, temporal } = await runs.status(runId);
  if (hasEnded(status) || status === "paused" || (pid === undefined && temporal === undefined)) return true;
  return status === "waiting-approval" || (status !== "running" && flags.wait === false);
}
