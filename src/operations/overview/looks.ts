// When the person last looked. It is kept on this machine, so that a phone, a laptop and a terminal agree.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { withLock } from "../../system/folder-lock.ts";
import { homeFolder, smithersHome } from "../../system/home.ts";
import { parseJson } from "../../system/parse-json.ts";
import { replaceFile } from "../../system/replace-file.ts";

const HOUR_MS = 3_600_000;
/** Looks that are closer than this are one visit, during which the list of news only grows. */
const PAUSE_MS = 3 * HOUR_MS;
const AT_FIRST_MS = 24 * HOUR_MS;

/** The last look, and the end of the visit before it. */
const looks = z.object({ at: z.number(), since: z.number() });
const FILE = "looked.json";

/** The end of the person's last visit, not counting one that is going on. */
export function lastVisit(now = Date.now()): number {
  const file = join(smithersHome(), FILE);
  const last = existsSync(file) ? looks.safeParse(parseJson(readFileSync(file, "utf8"))).data : undefined;
  if (!last || last.since > now) return now - AT_FIRST_MS;
  return now - last.at > PAUSE_MS ? last.at : last.since;
}

export function noteLook(now = Date.now()): Promise<void> {
  const file = join(homeFolder(), FILE);
  return withLock(`${file}.lock`, {}, async () => {
    replaceFile(file, JSON.stringify({ at: now, since: lastVisit(now) }), 0o600);
  });
}
