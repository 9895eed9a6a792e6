// The file in which a worker asks a person something, or says that the issue cannot honestly be done.
import { closeSync, constants, fstatSync, openSync, readSync, rmSync } from "node:fs";
import { join } from "node:path";
import { clip, startOf } from "../../system/clip.ts";
import { orUndefined } from "../../system/errors.ts";
import { namesIn } from "../../system/paths.ts";
import { plainText } from "../feedback.ts";
import { isPlainFile } from "../workspace/files.ts";
import type { Workspace } from "../workspace/workspace.ts";

export const QUESTION_FILE = ".smithers-question";

const MOST = { bytesRead: 256_000, characters: 4_000 };

/** Also as a model may misspell it. */
export const isQuestionFile = (name: string) => /^\.smithers-question(\.md|\.txt)?$/i.test(name);

/** Reads the question and removes its file, so that it is asked once. One that the commit `from` holds asks nothing. */
export async function takeQuestion(workspace: Workspace, from: string): Promise<string | undefined> {
  const { dir, context } = workspace;
  const { repository, plan } = context;
  const paths = [...new Set(["", plan.folder])].flatMap((folder) =>
    namesIn(join(dir, folder)).flatMap((name) => (isQuestionFile(name) ? folder + name : [])),
  );
  const questions: string[] = [];
  for (const path of paths.filter((each) => isPlainFile(dir, each))) {
    const text = readText(join(dir, path));
    const committed = await repository.read(from, path);
    if (text && text !== plainText(committed ?? "")) questions.push(text);
    rmSync(join(dir, path));
    if (committed !== undefined) await repository.over(workspace, ["checkout-index", "--", path]);
  }
  return clip(questions.join("\n\n"), MOST.characters) || undefined;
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
