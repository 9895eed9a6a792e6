// The files in which a worker says something: a question for a person, or why a withheld test is wrong.
import { closeSync, constants, fstatSync, openSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { clip, startOf } from "../../system/clip.ts";
import { orUndefined } from "../../system/errors.ts";
import { namesIn } from "../../system/paths.ts";
import { plainText } from "../feedback.ts";
import { isPlainFile } from "../workspace/files.ts";
import type { Workspace } from "../workspace/workspace.ts";

export const QUESTION_FILE = ".smithers-question";
export const DISPUTE_FILE = ".smithers-dispute";

const MOST = { bytesRead: 256_000, characters: 4_000 };

/** Also as a model may misspell it. */
const isNamed = (file: string, name: string) => name.toLowerCase().replace(/\.(md|txt)$/, "") === file;

export const isNote = (name: string) => isNamed(QUESTION_FILE, name) || isNamed(DISPUTE_FILE, name);

/** Reads a note and removes its file, so that it is said once. One that the commit `from` holds says nothing. */
export async function takeNote(workspace: Workspace, from: string, file: string): Promise<string | undefined> {
  const { dir, context } = workspace;
  const { repository, plan } = context;
  const paths = [...new Set(["", plan.folder])].flatMap((folder) =>
    namesIn(join(dir, folder)).flatMap((name) => (isNamed(file, name) ? folder + name : [])),
  );
  const notes: string[] = [];
  for (const path of paths.filter((each) => isPlainFile(dir, each))) {
    const text = readText(join(dir, path));
    const committed = await repository.read(from, path);
    if (text && text !== plainText(committed ?? "")) notes.push(text);
    rmSync(join(dir, path));
    if (committed !== undefined) await repository.over(workspace, ["checkout-index", "--", path]);
  }
  return clip(notes.join("\n\n"), MOST.characters) || undefined;
}

/** Undefined unless it is text. A process that the worker left could put a link or a pipe there at any moment. */
function readText(file: string): string | undefined {
  const handle = orUndefined(() => openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (handle === undefined) return undefined;
  try {
    const bytes = Buffer.alloc(MOST.bytesRead);
    const length = fstatSync(handle).isFile() ? readSync(handle, bytes) : 0;
    const text = new TextDecoder().decode(bytes.subarray(0, length));
    if (text.includes("\0")) return undefined;
    // Where the reading stopped, it may have halved a secret.
    return length < bytes.length ? plainText(text) : `${startOf(plainText(text), MOST.characters - 1)}…`;
  } finally {
    closeSync(handle);
  }
}
