// What this machine keeps of a watched repository: how each issue stood at the last pass, and what the forge cannot hold.
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { WATCH_RECORD } from "../converge/forge/watched.ts";
import { homeFolder } from "../system/home.ts";
import { parseJson } from "../system/parse-json.ts";
import { replaceFile } from "../system/replace-file.ts";
import { fingerprint } from "../system/secrets.ts";
import { STATES } from "./facts.ts";
import { memoSchema } from "./memo.ts";

const entry = z.object({
  number: z.int(),
  title: z.string(),
  url: z.string(),
  state: z.enum(STATES),
  detail: z.string(),
  /** When the state last changed. */
  since: z.number(),
  pull: z.object({ number: z.int(), url: z.string() }).optional(),
  question: z.string().optional(),
  /** The status comment may not say so yet. */
  isUnposted: z.boolean().optional(),
  /** Oldest first. */
  runs: z.array(z.string()),
  /** A copy, for the day's budget and in case the status comment is deleted. */
  memo: memoSchema.optional(),
  /** An outsider's text, as it was when it was labelled. */
  frozen: z.object({ title: z.string(), body: z.string() }).optional(),
});
export type Entry = z.infer<typeof entry>;

const recordSchema = z.object({
  url: z.string(),
  label: z.string(),
  cwd: z.string(),
  /** The branch that its pull requests are for. */
  target: z.string().optional(),
  /** Tells this store's claims from another's. */
  store: z.string(),
  /** The last process to make a pass, and when that was. */
  watcher: z.object({ pid: z.int(), started: z.string() }).optional(),
  lookedAt: z.number().optional(),
  /** Why that pass failed, if it did. */
  error: z.string().optional(),
  issues: z.record(z.string(), entry),
});
export type WatchRecord = z.infer<typeof recordSchema>;
export type Watched = Pick<WatchRecord, "url" | "label" | "cwd">;

export const folderOf = ({ url, label }: Watched) => homeFolder("watch", fingerprint(`${url} ${label.toLowerCase()}`));

/** Undefined if the file is missing or damaged. */
export function readJson<Schema extends z.ZodType>(file: string, schema: Schema): z.output<Schema> | undefined {
  return existsSync(file) ? schema.safeParse(parseJson(readFileSync(file, "utf8"))).data : undefined;
}

export const recordIn = (folder: string) => readJson(join(folder, WATCH_RECORD), recordSchema);

/** Only the holder of the repository's lock may change and save it. The forge is enough to make it anew. */
export function openRecord(watched: Watched): WatchRecord {
  return { store: randomBytes(8).toString("hex"), issues: {}, ...recordIn(folderOf(watched)), ...watched };
}

export function saveRecord(record: WatchRecord): void {
  replaceFile(join(folderOf(record), WATCH_RECORD), JSON.stringify(record), 0o600);
}
