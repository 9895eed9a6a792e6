// What the executables and `smithers apply-patch` share.
import { applyPatch, type PatchedFile } from "./apply-patch.ts";
import { MAX_BYTES, malformed } from "./patch.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const LETTERS = { add: "A", update: "M", delete: "D" };

/** With no argument, or `-`, the patch is on stdin. */
export async function runApplyPatch(argument = "-"): Promise<{ filesChanged: PatchedFile[] }> {
  if (argument !== "-" && !argument.includes("\n")) {
    throw malformed("The argument must be the patch itself, with real line breaks. For a file: apply-patch < FILE");
  }
  const patch = argument === "-" ? await readInput() : argument;
  // A signal that has a listener waits until the work is done, so it cannot leave half of the files changed.
  for (const signal of SIGNALS) process.on(signal, () => {});
  return applyPatch(patch, { workspace: process.env.SMITHERS_WORKSPACE || undefined });
}

export function describeChanges({ filesChanged }: { filesChanged: PatchedFile[] }): string {
  const lines = filesChanged.map(
    ({ kind, path }) => `${LETTERS[kind]} ${/\p{Cc}/u.test(path) ? JSON.stringify(path) : path}`,
  );
  return lines.join("\n") || "The patch fits, and leaves every file as it was.";
}

/** Stops a little past the limit, which `applyPatch` then reports. */
async function readInput(): Promise<Buffer> {
  if (process.stdin.isTTY) throw malformed("Give the patch on stdin or as the argument: apply-patch < change.diff");
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  return Buffer.concat(chunks);
}
