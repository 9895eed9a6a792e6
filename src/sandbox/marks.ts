// Sandboxes that share a placeholder each leave a mark in one folder, so that the last to close can take it away.
import { randomUUID } from "node:crypto";
import { readdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { identify, isAlive } from "../system/processes.ts";

/** The path of a folder to make. */
export function newMark(marks: string): string {
  const owner = encodeURIComponent(identify(process.pid)?.started ?? "");
  return join(marks, [process.pid, owner, randomUUID()].join("_"));
}

/** Throws unless this was the last mark of a process that is alive. */
export function removeLastMark(mark: string): void {
  const marks = dirname(mark);
  rmdirSync(mark);
  for (const name of readdirSync(marks).filter(isAbandoned)) rmdirSync(join(marks, name));
  rmdirSync(marks);
}

function isAbandoned(mark: string): boolean {
  const [pid, started = ""] = mark.split("_");
  return !isAlive({ pid: Number(pid), started: decodeURIComponent(started) });
}
