// Confines commands. Ask `shouldSandbox`, open one sandbox for a piece of work, and wrap each command.
import type { ChildProcess } from "node:child_process";
import { realpathSync } from "node:fs";
import { orUndefined, type SmithersError, setupError } from "../system/errors.ts";
import type { Confined, Launch, Probe } from "./backend.ts";
import { probeBubblewrap } from "./bubblewrap.ts";
import { guard } from "./guard.ts";
import { SWITCH, sandboxMode } from "./mode.ts";
import { planSandbox, type SandboxPolicy } from "./plan.ts";
import { probeSeatbelt } from "./seatbelt/seatbelt.ts";

export type { Launch, SandboxPolicy };

/** What `<Sandbox>` asks of the agents below it. An agent that cannot comply must refuse to run. */
export interface SandboxRequest {
  /** Default: `true`. */
  network?: boolean;
  /** If set, the only hosts reachable besides the agent's model and the registries: `github.com`, `*.example.com`. */
  hosts?: readonly string[];
  /** Further files and folders to write to: absolute, under `~/`, or relative to the workspace. */
  writable?: readonly string[];
}

export interface Sandbox {
  /** The same launch, confined: pass it to `startChild`. Other fields are kept. A missing program fails. */
  wrap<Given extends Launch>(launch: Given): Omit<Given, keyof Launch> & Launch & Confined;
  /** Where commands find one of the policy's `programs`, or Node. That is its own path, unless a seal covers it. */
  pathOf(program: string): string;
  /** A sentence for each host kept from commands, setting put back and `interruption` since this was last called. */
  takeRefusals(): string[];
  /** Why commands were last killed, if any were: a file that they must not read or write had changed under them. */
  readonly interruption: string | undefined;
  /** Removes the scratch folder, which the commands of one sandbox share as `$TMPDIR`. */
  close(): Promise<void>;
}

let probed: Probe | undefined;

function probe(): Probe {
  if (process.platform === "linux") return probeBubblewrap();
  if (process.platform === "darwin") return probeSeatbelt();
  return { problem: "Smithers has one only on Linux and macOS. Use a Linux machine or VM." };
}

function available(): Probe {
  if (sandboxMode() === "off") return { problem: `${SWITCH} is "off". Unset it.` };
  probed ??= probe();
  return probed;
}

export function refusal(problem: string): SmithersError {
  return setupError(`A sandbox is required, but there is none: ${problem}`);
}

/** Why there is no sandbox and what to do about it, or undefined if there is one. Probes once for each process. */
export function sandboxProblem(): string | undefined {
  return available().problem;
}

/** Whether a sandbox shows a sealed workspace at its checkout's path, and its scratch folder at `/tmp`. */
export function remapsPaths(): boolean {
  return available().backend?.remapsPaths ?? false;
}

/** Whether each sealed command has ports of its own. */
export function hasPrivateLoopback(): boolean {
  return available().backend?.hasPrivateLoopback ?? false;
}

/** Whether the kernel ends all that a confined command has started when that ends. */
export function endsDescendants(): boolean {
  return available().backend?.endsDescendants ?? false;
}

/** Works out the policy, so that `wrap` has nothing left to do. Throws if there is no sandbox. */
export async function openSandbox(policy: SandboxPolicy): Promise<Sandbox> {
  const { backend, problem } = available();
  if (!backend) throw refusal(problem);
  const plan = await planSandbox(policy, backend);
  const enclosure = await backend.enclose(plan).catch(async (error) => {
    await plan.remove();
    throw error;
  });
  const running = new Set<ChildProcess>();
  let interruption: string | undefined;
  function onGap(path: string): void {
    if (running.size === 0) return;
    interruption = `${path} has changed outside the sandbox, which can protect it only from a command's start. So what was running was stopped, and can be run again.`;
    plan.refusals.add(interruption);
    // A gentler signal would leave time to read it, and to exit as if all had gone well.
    for (const { pid } of running) if (pid) orUndefined(() => process.kill(-pid, "SIGKILL"));
  }
  function onPutBack(path: string, aside: string): void {
    plan.refusals.add(
      `${path} was changed while a command could have done it, so it is back as it was. If the change is yours, it is in ${aside}.`,
    );
  }
  const guarding = guard(plan, { onGap, onPutBack });
  return {
    wrap(launch) {
      guarding.beforeCommand();
      const { command, args, cwd, env } = launch;
      const located = { command: plan.pathOf(command), args, cwd: realpathSync.native(cwd) };
      const confined = enclosure.wrap({ ...located, env: plan.environment(env) });
      function watch(child: ChildProcess) {
        running.add(child);
        child.once("exit", () => running.delete(child));
        confined.watch?.(child);
      }
      return { ...launch, ...confined, watch };
    },
    get interruption() {
      return interruption;
    },
    pathOf: plan.pathOf,
    takeRefusals() {
      const taken = [...plan.refusals];
      plan.refusals.clear();
      return taken;
    },
    async close() {
      guarding.stop();
      await enclosure.close?.();
      await plan.remove();
    },
  };
}
