// Runs a check or a set-up command: sealed, with a time limit and with no key in reach.
import type { CheckRun } from "../records.ts";
import "../../agents/harnesses/shipped.ts";
import { tmpdir } from "node:os";
import { stripVTControlCharacters } from "node:util";
import { shouldSandbox } from "../../sandbox/consent.ts";
import { allowedEnvironment } from "../../sandbox/environment.ts";
import { openSandbox, remapsPaths } from "../../sandbox/sandbox.ts";
import type { Seal } from "../../sandbox/seal.ts";
import { BothEnds } from "../../system/both-ends.ts";
import { startChild } from "../../system/child-process.ts";
import { formatDuration } from "../../system/duration.ts";
import { TAG_VARIABLE } from "../../system/processes.ts";
import { withoutKnown } from "../../system/secrets.ts";
import type { Workspace } from "./workspace.ts";

/** Of a command's output, for the readers of test results. */
const LONGEST_KEPT = 8 * 1024 * 1024;
const TICK_MS = 250;
/** A tick that is this late was held up by a suspend. */
const SUSPEND_MS = 2_500;

export interface Outcome extends Pick<CheckRun, "ending" | "exitCode" | "durationMs" | "output" | "sandboxed"> {
  /** The machine stood still while it ran. */
  suspended: boolean;
}

export interface ShellOptions {
  workspace: Workspace;
  seal: Seal;
  /** All that is going to be run. */
  commands: readonly string[];
  timeoutMs?: number;
  /** `CI` is otherwise set, so that a runner neither watches for changes nor writes the snapshots that it lacks. */
  withoutCi?: boolean;
}

export type Run = (command: string) => Promise<Outcome>;

/** The commands of one call share a sandbox, and so its `/tmp`. */
export async function withShell<T>(options: ShellOptions, work: (run: Run) => Promise<T>): Promise<T> {
  const { workspace, seal, commands } = options;
  const { dir, context } = workspace;
  const { signal } = context.repository;
  const { timeoutMs = context.plan.checkTimeoutMs } = options;
  const { hosts } = context.plan;
  const readable = temporaryFilesIn(commands);
  const policy = { workspace: dir, seal, hosts, readable, processTag: process.env[TAG_VARIABLE] };
  const sandbox = shouldSandbox(hosts && { hosts }) ? await openSandbox(policy) : undefined;
  const inherited = allowedEnvironment(seal);
  // Without these, `go test` does not say how many tests ran, and replays the result of an earlier run.
  const GOFLAGS = `${inherited.GOFLAGS ?? ""} -v -count=1`.trim();
  const env = { ...inherited, CI: options.withoutCi ? undefined : "1", GOFLAGS };
  const shownAt = (remapsPaths() ? seal.at : dir).replace(/[^\w/]/g, "\\$&");
  const ownPath = new RegExp(String.raw`(file://)?(?<![\w.-])${shownAt}/`, "g");

  async function run(command: string): Promise<Outcome> {
    signal?.throwIfAborted();
    const startedAt = Date.now();
    // The shell goes to the folder itself, so a change that has removed it fails like any other.
    const args = ["-c", 'exec 2>&1; cd "./$1" && exec sh -c "$2"', "sh", context.plan.folder, command];
    const launch = { command: "/bin/sh", args, cwd: dir, env };
    const child = await startChild(sandbox ? sandbox.wrap(launch) : launch);
    child.stdin.end();
    const output = new BothEnds(LONGEST_KEPT);
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => output.add(text));

    const clock = new AwakeClock(timeoutMs, child.stop);
    signal?.addEventListener("abort", child.stop);
    if (signal?.aborted) child.stop();
    const exit = await child.ended;
    clock.stop();
    signal?.removeEventListener("abort", child.stop);
    signal?.throwIfAborted();

    // A command may answer SIGTERM with exit code 0.
    const exitCode = clock.isUp ? undefined : (exit.code ?? undefined);
    for (const refusal of sandbox?.takeRefusals() ?? []) output.add(`\n${refusal}`);
    const cut = clock.isUp ? `was stopped after ${formatDuration(timeoutMs)}` : `was ended by ${exit.signal}`;
    return {
      ending: exitCode === undefined ? cut : `exited with ${exitCode}`,
      exitCode,
      durationMs: Date.now() - startedAt,
      // Colour is taken out here, since NO_COLOR would fail the tests of a program that prints in colour.
      output: withoutKnown(stripVTControlCharacters(output.text())).replace(ownPath, ""),
      sandboxed: sandbox !== undefined,
      suspended: clock.wasSuspended,
    };
  }

  try {
    return await work(run);
  } finally {
    await sandbox?.close();
  }
}

/** A time limit that counts only the time for which the machine is awake. */
class AwakeClock {
  isUp = false;
  wasSuspended = false;
  #last = Date.now();
  #elapsed = 0;
  readonly #timer: NodeJS.Timeout;

  constructor(limitMs: number, onUp: () => void) {
    this.#timer = setInterval(() => {
      this.#tick();
      if (this.#elapsed < limitMs || this.isUp) return;
      this.isUp = true;
      onUp();
    }, TICK_MS);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#tick();
  }

  #tick(): void {
    const gap = Date.now() - this.#last;
    this.#last += gap;
    if (gap > SUSPEND_MS) this.wasSuspended = true;
    else this.#elapsed += Math.max(0, gap);
  }
}

/** The sandbox has a /tmp of its own, but a user who names a file there means the real one. */
function temporaryFilesIn(commands: readonly string[]): string[] {
  const words = commands.flatMap((command) => command.split(/[\s"'=;&|()<>:]/));
  return words.filter((word) =>
    ["/tmp/", "/var/tmp/", `${tmpdir()}/`].some((top) => word.startsWith(top) && word !== top),
  );
}
