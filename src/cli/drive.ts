// Stays with the run that a command has set going, or leaves it in the background, and reports its status.
import type { Command } from "commander";
import { CONVERGE_KIND } from "../converge/job.ts";
import type { Planner } from "../engine/planner.ts";
import type { WaitPolicy } from "../engine/run-loop.ts";
import type { RunResult } from "../engine/run-workflow.ts";
import { perform } from "../operations/context.ts";
import type { Operation } from "../operations/operation.ts";
import type { Driver, Launch, View } from "../runs/driver.ts";
import type { Waking } from "../runs/local/waking.ts";
import { resumeCommand } from "../runs/why.ts";
import { messageOf, SmithersError } from "../system/errors.ts";
import { ownCommand } from "../system/own-command.ts";
import { shellCommand } from "../system/shell-quote.ts";
import { exitCodeOf, forbidExit } from "./exit.ts";
import type { RunFlags } from "./flags.ts";
import { divertStdout, jsonText, print, printJson, say } from "./print.ts";
import { askAboutSandbox } from "./sandbox-question.ts";
import { colourOf, paint, plain, takesEscapes } from "./text.ts";
import { plainView } from "./watch/plain-view.ts";

export interface DriveFlags extends RunFlags {
  detach?: boolean;
  /** False with `--no-wait`. */
  wait?: boolean;
}

export function addDriveFlags(command: Command): Command {
  return command
    .option("-d, --detach", "run in the background")
    .option("--no-wait", "exit with 3 when the run can only wait");
}

/** Performs an operation that may set a run going. */
export async function drive<Args>(operation: Operation<unknown, Args>, args: NoInfer<Args>, flags: DriveFlags) {
  await perform(operation, args, flags.temporal, terminalDriver(flags));
}

export function terminalDriver(flags: DriveFlags): Driver {
  return {
    prepare(job, before) {
      const noWait = flags.wait === false || (before !== undefined && !flags.detach && before.noWait);
      return { ...job, settings: { ...job.settings, noWait } };
    },
    carryOut: (launch) => (flags.detach && !launch.atRest ? detach(launch, flags) : stay(launch, flags)),
    stays: !flags.detach,
    onRequest: (receipt) => print(flags, receipt, ({ message }) => plain(message)),
    onSlowOwner: () => say("Waiting for the process that runs it. If you leave, the request stays queued."),
  };
}

async function stay(launch: Launch, flags: DriveFlags): Promise<RunResult> {
  const { job, monitor } = launch;
  if (flags.json) divertStdout();
  // A script that replies to one request must not hang on the next.
  const canReplyHere = process.stdin.isTTY && launch.kind !== CONVERGE_KIND;
  const awaitsPeople = job?.kind !== "resume" || job.request === undefined || canReplyHere;
  const waitPolicy = flags.wait === false || job?.settings.noWait ? "none" : awaitsPeople ? "all" : "clock";
  const converge = launch.kind === CONVERGE_KIND ? await import("./converge/index.ts") : undefined;
  const view = converge?.convergeView(monitor) ?? (await viewFor(launch, waitPolicy === "all", flags.temporal));
  const going = job ? runHere(launch, view, waitPolicy, flags) : launch.inForeground(view, waitPolicy);
  const { result, waking } = await going.finally(view.close);
  if (converge) converge.reportConvergence(converge.convergenceOn(monitor, result.runId), result, flags, waking);
  else report(result, flags, waking);
  return result;
}

/** The workflow's code and its agents run in this process. */
async function runHere(launch: Launch, view: View, waitPolicy: WaitPolicy, flags: DriveFlags) {
  const allowExit = forbidExit(flags.json === true);
  let runId: string | undefined;
  const onStart: View["onStart"] = async (run, planner) => {
    runId = run.id;
    if (mayStartAgents(planner)) await askAboutSandbox();
    view.onStart(run, planner);
  };
  try {
    return await launch.inForeground({ onStart, onEvent: view.onEvent }, waitPolicy);
  } catch (error) {
    if (runId === undefined || !SmithersError.is(error) || error.code === "LEASE_LOST") throw error;
    throw new SmithersError(error.code, `${error.message}\nFinished work is kept. To go on: ${resumeCommand(runId)}`);
  } finally {
    allowExit();
  }
}

/** A workflow that reads outputs may come to have agents later. */
function mayStartAgents({ lastTree, state }: Planner): boolean {
  return !lastTree || state.wasRead || [...lastTree.tasks.values()].some(({ work }) => work.kind === "agent");
}

async function viewFor(launch: Launch, awaitsPeople: boolean, temporal?: string): Promise<View> {
  const complain = (error: unknown) => say(`Cannot draw the run: ${plain(messageOf(error))}`);
  const draws = takesEscapes(process.stderr) && (await launch.prepareTree().catch(complain));
  if (!draws) return plainView(temporal);
  const { liveView } = await import("./watch/live-view.ts");
  return liveView(launch.monitor, awaitsPeople && process.stdin.isTTY === true && process.stdin.readable, temporal);
}

async function detach(launch: Launch, flags: DriveFlags): Promise<RunResult> {
  if (launch.job) await askAboutSandbox();
  const result = await launch.inBackground();
  const { runId, status } = result;
  if (launch.job && status !== "running") report(result, flags);
  else print(flags, { runId, status }, () => inBackgroundText(runId, flags.temporal));
  return result;
}

export function inBackgroundText(runId: string, temporal?: string): string {
  const server = temporal === undefined ? [] : ["--temporal", temporal];
  const follow = shellCommand("smithers", "logs", runId, "-f", ...server);
  return `Run ${runId} is going in the background. Follow it with: ${follow}`;
}

function report(result: RunResult, flags: DriveFlags, waking?: Waking): void {
  const { runId, status, error, output } = result;
  process.exitCode = exitCodeOf(result);
  const headline = `Run ${runId}: ${paint(colourOf(status), status === "running" ? "stopped" : status, process.stderr)}.`;
  const next =
    waking && waking.by !== "nobody" && status !== "waiting-approval" ? undefined : nextStep(result, flags.temporal);
  say([headline, error && plain(error.message), waking && plain(waking.text), next].filter(Boolean).join("\n"));
  if (flags.json) printJson(result);
  else if (output !== undefined) print(flags, output, () => jsonText(output, 2));
}

function nextStep({ runId, status, error }: RunResult, temporal?: string): string | undefined {
  if (status === "finished" || status === "cancelled") return undefined;
  if (status === "failed" || status === "waiting-approval")
    return `What would help: ${ownCommand(temporal, "why", runId)}`;
  return `To go on: ${resumeCommand(runId, error, temporal)}`;
}
