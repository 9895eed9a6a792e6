// Runs checks once on a commit, in a workspace that holds nothing else.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clip } from "../../system/clip.ts";
import { orUndefined } from "../../system/errors.ts";
import type { Context } from "../context.ts";
import { proposeSetup } from "../issues/project-commands.ts";
import type { CheckRun } from "../records.ts";
import type { TestReport } from "../trace/evidence.ts";
import { keepBuilds, restoreBuilds } from "../workspace/caches.ts";
import { changedSince, isPlainFile, type LooseFile, writeLoose } from "../workspace/files.ts";
import { setUp } from "../workspace/install.ts";
import { type Outcome, withShell } from "../workspace/shell.ts";
import { type Workspace, withWorkspace } from "../workspace/workspace.ts";
import { copyWritable } from "../workspace/writable.ts";
import { aroundFailures, describeRun, failingIn, namesOf } from "./describe.ts";
import { countDiagnostics } from "./diagnostics.ts";
import { refuseFault, signOfFault } from "./faults.ts";
import { readJUnit } from "./junit.ts";
import { failuresFirst } from "./runners/results.ts";
import { readTestOutput } from "./test-output.ts";
import { inTurn } from "./turns.ts";

const LONGEST_OUTPUT = 8_000;
const LONGEST_SPAN_NAME = 100;
const MOST = { namedTests: 500, litter: 200, reports: 5_000, reportBytes: 50_000_000 };

export interface Checks {
  commit: string;
  setup: string | undefined;
  commands: readonly string[];
  /** No candidate has touched the commit, so what is installed for it may serve others. */
  trusted?: boolean;
  /** Caches to fill, in place of a throwaway layer over the shared ones. */
  caches?: string;
  timeoutMs?: number;
  /** Written once the set-up has run, so that they cost no new install. */
  lateEdits?: readonly { path: string; text: string }[];
  /** Written before the set-up, as if the commit had them. */
  looseFiles?: readonly LooseFile[];
  /** It writes to copies of the `writable` paths. */
  isolated?: boolean;
  withoutCi?: boolean;
  /** The commands after such a run are left out. */
  until?(run: CheckRun): boolean;
}

/** Throws `MACHINE_FAULT` where it is plain that the machine is to blame. */
export async function runOnce(context: Context, checks: Checks): Promise<CheckRun[]> {
  if (checks.commands.length === 0) return [];
  return inTurn(context, checks, () => withWorkspace(context, checks.commit, (workspace) => runIn(workspace, checks)));
}

async function runIn(workspace: Workspace, checks: Checks): Promise<CheckRun[]> {
  const { plan, progress } = workspace.context;
  const { commit, commands, trusted = false, caches, timeoutMs, withoutCi, lateEdits = [] } = checks;
  for (const file of checks.looseFiles ?? []) writeLoose(workspace.dir, file);
  const setup = checks.setup ?? (plan.infersSetup ? inferSetup(workspace) : undefined);
  const all = [setup ?? "", ...commands];
  const seal = await workspace.seal(all, caches === undefined ? undefined : { own: caches });
  if (checks.isolated) seal.copies = await copyWritable(workspace);
  await restoreBuilds(workspace);
  return withShell({ workspace, seal, commands: all, timeoutMs, withoutCi }, async (run) => {
    const startedAt = Date.now();
    const failure = setup === undefined ? undefined : await setUp({ workspace, commit, setup, run, trusted });
    if (failure) {
      refuseFault(workspace, `The set-up \`${setup}\``, failure, true);
      const ending = `did not run, because the set-up \`${setup}\` ${failure.ending}`;
      const record = recordOf("", failure, undefined, []);
      return commands.map((command) => ({ ...record, command, ending, setupFailed: true }));
    }
    const setupMs = setup === undefined ? undefined : Date.now() - startedAt;
    const afterSetup = setup === undefined ? [] : await workspace.rewritten();
    for (const { path, text } of lateEdits)
      if (isPlainFile(workspace.dir, path)) writeFileSync(join(workspace.dir, path), text);
    const runs: CheckRun[] = [];
    for (const command of commands) {
      progress(command);
      const mark = join(workspace.folder, "started");
      writeFileSync(mark, command);
      const outcome = await run(command);
      workspace.context.span?.({
        name: `check ${clip(command, LONGEST_SPAN_NAME)}`,
        startedAt: Date.now() - outcome.durationMs,
        failed: outcome.exitCode !== 0,
        attributes: { "process.exit.code": outcome.exitCode, "vcs.ref.head.revision": commit },
      });
      refuseFault(workspace, `\`${command}\``, outcome);
      const [report, rewrote] = await Promise.all([reportOn(outcome, workspace, mark), workspace.rewritten()]);
      const record = { ...recordOf(command, outcome, report, [...new Set([...afterSetup, ...rewrote])]), setupMs };
      // Nobody can run a loose test by hand, so its message must not be lost in the middle of a long output.
      if (checks.looseFiles?.length && record.report?.passed && outcome.output.length > LONGEST_OUTPUT)
        record.output = clip(aroundFailures(outcome.output.trim(), record), LONGEST_OUTPUT);
      if (!record.ok) progress(describeRun(record) + failingIn(record, 3));
      runs.push(record);
      if (checks.until?.(record)) break;
    }
    if (caches === undefined) return runs;
    const litter = (await workspace.untracked({ ignoredToo: false })).slice(0, MOST.litter);
    await keepBuilds(workspace);
    return runs.map((each) => ({ ...each, ...(litter.length > 0 && { litter }) }));
  });
}

/** A change may have broken the manifest or removed the folder, and the checks will say so. */
function inferSetup({ dir, context }: Workspace): string | undefined {
  return orUndefined(() => proposeSetup(join(dir, context.plan.folder), dir));
}

/** From what the runner printed or, where that does not name each failure, from the JUnit files that it has written. */
async function reportOn({ output }: Outcome, { dir }: Workspace, mark: string): Promise<TestReport | undefined> {
  const printed = readTestOutput(output);
  if (printed && namesOf({ report: printed }, "failed").length >= printed.failed) return printed;
  const files = await changedSince(mark, dir, ["node_modules", ".git"], "*.xml");
  const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  if (files.length === 0 || files.length > MOST.reports || bytes > MOST.reportBytes) return printed;
  return (await readJUnit(files.sort().map((file) => readFileSync(file, "utf8")))) ?? printed;
}

function recordOf(command: string, outcome: Outcome, report: TestReport | undefined, rewrote: string[]): CheckRun {
  const { suspended: _, ...kept } = outcome;
  const output = outcome.output.trim();
  const ok = outcome.exitCode === 0;
  return {
    command,
    ...kept,
    ok,
    output: clip(output, LONGEST_OUTPUT),
    report: report && { ...report, tests: failuresFirst(report.tests).slice(0, MOST.namedTests) },
    rewrote,
    errors: ok ? undefined : countDiagnostics(output),
    suspect: ok ? undefined : signOfFault(outcome),
  };
}
