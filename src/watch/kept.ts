// The repositories that the gateway keeps watching. Only their options are stored: the token is the gateway's own.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { watchFolders } from "../converge/forge/watched.ts";
import { replaceFile } from "../system/replace-file.ts";
import { refuseKeysIn } from "../system/secrets.ts";
import { type WatchOptions, watchOptionsSchema } from "./options.ts";
import { folderOf, openRecord, readJson, recordIn, saveRecord, type Watched } from "./record.ts";

const KEPT = "kept.json";

export const keptIn = (folder: string) => readJson(join(folder, KEPT), watchOptionsSchema);

/** It takes the place of the options that were kept for this repository and label. */
export function keep(watched: Watched, options: WatchOptions): void {
  refuseKeysIn("A flag", options);
  const folder = folderOf(watched);
  if (!recordIn(folder)) saveRecord(openRecord(watched));
  replaceFile(join(folder, KEPT), JSON.stringify(options), 0o600);
}

/** Gives the repositories that were kept and no longer are. It needs no token. */
export function release(isMeant: (options: WatchOptions) => boolean): string[] {
  return watchFolders().flatMap((folder) => {
    const options = keptIn(folder);
    if (!options || !isMeant(options)) return [];
    rmSync(join(folder, KEPT));
    return recordIn(folder)?.url ?? options.cwd;
  });
}
