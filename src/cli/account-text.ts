// The parts that the commands about accounts share.
import { homedir } from "node:os";
import { relative } from "node:path";
import { type FileOutcome, nearestAgentsFile, writeAgentsFile } from "../seats/agents-file.ts";
import { messageOf } from "../system/errors.ts";

export function shortPath(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;
}

/** Brings the project's agents.ts, if there is one, up to date. `byHand` is the advice for one that has been edited. */
export async function followAccounts(byHand: string): Promise<{ agentsFile?: FileOutcome; lines: string[] }> {
  const path = nearestAgentsFile();
  if (!path) return { lines: [] };
  const name = relative(".", path);
  try {
    const agentsFile = await writeAgentsFile(path);
    const kept = `${name} has been edited, so it was left alone. ${byHand}`;
    return {
      agentsFile,
      lines: { kept: [kept], unchanged: [], created: [], updated: [`Updated ${name}.`] }[agentsFile.outcome],
    };
  } catch (error) {
    // The accounts have changed, so the command has not failed.
    return { lines: [`${name} could not be updated (${messageOf(error)}). Once it can be, run: smithers init`] };
  }
}
