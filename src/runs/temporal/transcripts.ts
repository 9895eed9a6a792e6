// What agents say and do stays on the machine that they ran on, in one file for each run.

import { appendFileSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { RunEvent } from "../../records/events.ts";
import { homeFolder } from "../../system/home.ts";
import { readPart } from "../../system/read-part.ts";
import { fingerprint } from "../../system/secrets.ts";
import type { RunRef } from "./protocol.ts";

/** An event takes less, and twice this still fits a payload. */
const LONGEST_READ = 900_000;
const KEPT_FOR_MS = 30 * 86_400_000;

/** Workers that share a home but not a checkout count as different machines, and each answers for its own. */
const pathOf = (machine: string, { tag }: RunRef) =>
  join(homeFolder("transcripts"), `${fingerprint(machine + tag)}.jsonl`);

export function keepTranscript(machine: string, run: RunRef, events: readonly RunEvent[]): void {
  if (events.length === 0) return;
  appendFileSync(pathOf(machine, run), events.map((event) => `${JSON.stringify(event)}\n`).join(""), { mode: 0o600 });
}

/** Some whole lines from a byte offset on, and the offset after them. */
export function readTranscript(machine: string, run: RunRef, offset: number) {
  const path = pathOf(machine, run);
  const bytes = existsSync(path) ? readPart(path, offset, LONGEST_READ) : Buffer.alloc(0);
  const whole = bytes.lastIndexOf("\n") + 1;
  const more = bytes.length === LONGEST_READ && whole > 0;
  return { lines: bytes.toString("utf8", 0, whole), offset: offset + whole, more };
}

export function removeOldTranscripts(): void {
  const folder = homeFolder("transcripts");
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changedAt > KEPT_FOR_MS) rmSync(path, { force: true });
  }
}
