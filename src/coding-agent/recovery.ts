// What has to be put right before a conversation that was cut short can go on.
import { SmithersError } from "../system/errors.ts";
import { askGit, entriesOf } from "../system/git.ts";
import { removePrivateFolders } from "../system/private-folders.ts";
import { isAlive, stopProcesses } from "../system/processes.ts";
import type { FileChange } from "./contract.ts";
import type { Conversation, EntryOf } from "./conversation.ts";
import type { FileChanges } from "./file-changes.ts";
import { NOT_RUN, outcomeUnknown } from "./prompts.ts";

/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 10;

/** A command outside the sandbox survives the process that started it, and must not work on beside the next one. */
export async function clearLeftovers({ run, end, process }: Conversation, sessionTag: string): Promise<void> {
  if (!run || end) return;
  await stopProcesses({ pids: process && isAlive(process) ? [process.pid] : [], tag: run.tag });
  // A task's folders are the engine's to remove, since it knows whether other tasks use theirs.
  if (run.folderTag === sessionTag) removePrivateFolders(sessionTag);
}

/** Results for the calls that have none. Nothing is run again: that is for the model to decide. */
export async function settleOpenCalls(
  conversation: Conversation,
  files: FileChanges,
  rootDir: string,
): Promise<EntryOf<"result">[]> {
  const [first] = conversation.open;
  const changes = first && !first.problem ? await changesSince(conversation, files, rootDir) : [];
  return conversation.open.map(({ id, problem }, index) => {
    const output = problem ?? (index === 0 ? outcomeUnknown(changes) : NOT_RUN);
    return { type: "result", id, output, isError: true, changes: index === 0 ? changes : [] };
  });
}

async function changesSince(conversation: Conversation, files: FileChanges, rootDir: string): Promise<FileChange[]> {
  const written = files.writtenSince(conversation.progressedAt - CLOCK_SLACK_MS);
  if (written.length === 0) return [];
  const listed = await askGit(rootDir, ["ls-files", "-z"]).catch((error) => {
    if (!SmithersError.is(error, "GIT_FAILED")) throw error;
  });
  // Many tools write a file by replacing it, so a recent birth does not prove that it is new.
  const tracked = new Set(entriesOf(listed ?? ""));
  return written.map(({ path, bornSince }) => ({ path, kind: bornSince && !tracked.has(path) ? "add" : "update" }));
}
