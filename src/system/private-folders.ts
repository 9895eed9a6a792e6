// Temporary folders for what an agent reads from files: prompts, schemas, the settings of MCP servers.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A process tag starts with its run's. */
const prefixOf = (tag: string) => `smithers-agent-${/^\w*/.exec(tag)?.[0]}-`;

/** The caller removes it. Its name says which run it belongs to, in case of a crash. */
export function makePrivateFolder(processTag = ""): string {
  return mkdtempSync(join(tmpdir(), prefixOf(processTag)));
}

/** Removes what the agents of a run's dead owner left. */
export function removePrivateFolders(runTag: string): void {
  const prefix = prefixOf(runTag);
  try {
    for (const name of readdirSync(tmpdir())) {
      if (name.startsWith(prefix)) rmSync(join(tmpdir(), name), { recursive: true, force: true });
    }
  } catch {
    // The folder is shared and may be closed to us, which is no reason to hold the run up.
  }
}
