import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { orUndefined } from "./errors.ts";

/** Names one process for good: a pid alone is reused, after a reboot above all. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/**
 * Every descendant of an agent inherits this variable. It finds those that left the agent's process group,
 * as the shells of vendor CLIs do, and an agent whose pid a crash kept from being recorded.
 */
export const TAG_VARIABLE = "SMITHERS_PROCESS_TAG";

/** A run's tag on every machine: a Temporal worker puts its own before it. */
export const bareTag = (tag: string) => tag.slice(tag.lastIndexOf("/") + 1);

const HAS_PROC = process.platform === "linux";
const POLL_MS = 20;
/** A process in uninterruptible I/O ignores even SIGKILL, so the wait for it must end. */
const KILL_WAIT_MS = 5_000;

/** The identity of a live process, or undefined if it has ended. */
export function identify(pid: number): ProcessIdentity | undefined {
  if (HAS_PROC) {
    const stat = readStat(pid);
    return stat && { pid, started: `${readProc("sys/kernel/random/boot_id").trim()}/${stat.startTicks}` };
  }
  const { stdout } = spawnSync("/bin/ps", ["-o", "state=,lstart=", "-p", String(pid)], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
  });
  const started = /^\s*[^Z\s]\S*\s+(.+?)\s*$/.exec(stdout)?.[1];
  return started ? { pid, started } : undefined;
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

let lastLook = { at: -Infinity, foreground: true };

/** False while a shell has this process as a background job. Cheap enough to ask many times a second. */
export function inForeground(): boolean {
  const holdsTerminal = (group = 0, terminalGroup = 0) => terminalGroup <= 0 || group === terminalGroup;
  if (HAS_PROC) {
    const stat = readStat(process.pid);
    return holdsTerminal(stat?.group, stat?.terminalGroup);
  }
  if (Date.now() - lastLook.at > 2_000) {
    const { stdout } = spawnSync("/bin/ps", ["-o", "pgid=,tpgid=", "-p", String(process.pid)], { encoding: "utf8" });
    lastLook = { at: Date.now(), foreground: holdsTerminal(...stdout.trim().split(/\s+/).map(Number)) };
  }
  return lastLook.foreground;
}

export interface ProcessSelection {
  /** Each is stopped together with the process group that it leads, if any. */
  pids?: readonly number[];
  /** Also stops every process whose `TAG_VARIABLE` starts with this. */
  tag?: string;
}

/** Sends SIGTERM, then SIGKILL to whatever is left after `graceMs`, and resolves once all are gone. */
export async function stopProcesses(selection: ProcessSelection, graceMs = 2_000): Promise<void> {
  const asked = new Set<number>();
  const killAt = performance.now() + graceMs;
  for (let targets = find(selection); targets.length > 0; targets = find(selection)) {
    const late = performance.now() - killAt;
    if (late > KILL_WAIT_MS) return;
    for (const target of targets) {
      if (late >= 0) signal(target, "SIGKILL");
      else if (!asked.has(target)) signal(target, "SIGTERM");
      asked.add(target);
    }
    await sleep(POLL_MS);
  }
}

/** What to signal: pids, and groups as negative numbers. */
function find({ pids = [], tag }: ProcessSelection): number[] {
  // To kill(2), 0 and -1 mean "everything".
  const leaders = pids.filter((pid) => pid > 1 && pid !== process.pid);
  if (!HAS_PROC) return findByPs(leaders, tag).filter((target) => signal(target, 0));
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      const stat = pid > 1 && pid !== process.pid ? readStat(pid) : undefined;
      if (!stat) return false;
      if (leaders.includes(pid) || leaders.includes(stat.group)) return true;
      return !!tag && `\0${readProc(`${pid}/environ`)}`.includes(`\0${TAG_VARIABLE}=${tag}`);
    });
}

/** macOS keeps the environment of its own programs to itself, so each that is found brings its group and its children. */
function findByPs(leaders: number[], tag?: string): number[] {
  const args = ["axeww", "-o", "pid=", "-o", "ppid=", "-o", "command="];
  const { stdout } = spawnSync("/bin/ps", args, { encoding: "latin1", env: {}, maxBuffer: 2 ** 28 });
  const found = new Set(leaders);
  const children = new Map<number, number[]>();
  for (const line of (stdout ?? "").split("\n")) {
    const [pid = 0, parent = 0] = line.trim().split(/\s+/, 2).map(Number);
    if (!(pid > 1) || pid === process.pid) continue;
    if (!children.get(parent)?.push(pid)) children.set(parent, [pid]);
    if (tag && line.includes(` ${TAG_VARIABLE}=${tag}`)) found.add(pid);
  }
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found].flatMap((pid) => [pid, -pid]);
}

function readStat(pid: number): { group: number; terminalGroup: number; startTicks: string } | undefined {
  const stat = readProc(`${pid}/stat`);
  // The command name comes second and may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, group, terminalGroup, startTicks] = [fields[0], Number(fields[2]), Number(fields[5]), fields[19]];
  return startTicks && state !== "Z" && state !== "X" ? { group, terminalGroup, startTicks } : undefined;
}

/** Empty if the process has just ended or belongs to another user. */
function readProc(path: string): string {
  return orUndefined(() => readFileSync(`/proc/${path}`, "latin1")) ?? "";
}

function signal(target: number, name: NodeJS.Signals | 0): boolean {
  return orUndefined(() => process.kill(target, name)) ?? false;
}
