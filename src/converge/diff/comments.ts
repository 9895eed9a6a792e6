// Ties a person's comments to the lines that they were written on, and refuses those that the change has left behind.
import { clip } from "../../system/clip.ts";
import { invalidInput } from "../../system/errors.ts";
import { type Comment, type Feedback, feedbackText, MOST_BYTES, plainText } from "../feedback.ts";
import { filesOf } from "../review/diff.ts";
import { parseFile } from "./files.ts";
import { type Source, shownBy, textOf } from "./read.ts";

const MOST_COMMENTS = 200;
const LONGEST_QUOTE = 500;

export type GivenComment = Omit<Comment, "quote" | "side"> & Partial<Pick<Comment, "side">>;

interface Given {
  /** On the whole. */
  text: string;
  comments: readonly GivenComment[];
  commit?: string;
}

export async function placeComments(source: Source, given: Given): Promise<Pick<Feedback, "commit" | "comments">> {
  const { issue } = source;
  if (given.comments.length > MOST_COMMENTS) throw invalidInput(`Send at most ${MOST_COMMENTS} comments at a time.`);
  if (Buffer.byteLength(given.text + given.comments.map(({ text }) => text).join("")) > MOST_BYTES)
    throw invalidInput(`The comments are over ${MOST_BYTES / 1000} kB together. Send fewer, or shorter ones.`);
  const [seen, current] = [shownBy(issue, { commit: given.commit }), shownBy(issue, {})];
  const read = async (shown: typeof seen) =>
    new Map(filesOf((await textOf(source, shown)).text).map((file) => [file.path, file]));
  const then = await read(seen);
  const now = seen.commit === current.commit ? then : await read(current);

  const paths = given.text ? [...then.keys(), ...now.keys()] : given.comments.map(({ path }) => path);
  const stale = paths.find((path) => then.get(path)?.text.trimEnd() !== now.get(path)?.text.trimEnd());
  if (stale !== undefined) {
    const [from, to] = [seen, current].map(({ commit }) => commit.slice(0, 12));
    const problem = `This was written on ${from}, but the change of ${issue.id} is now ${to}, in which ${stale} differs.`;
    throw invalidInput(`${problem} Nothing was sent. Read the diff again, and comment on that.`);
  }

  const commented = new Set(given.comments.map(({ path }) => path));
  const lines = new Map(
    [...then].flatMap(([path, file]) => (commented.has(path) ? [[path, parseFile(file, []).lines]] : [])),
  );
  const comments = given.comments.map(({ path, line, side = "new", text }): Comment => {
    const found = lines.get(path)?.find((each) => each[side === "new" ? "after" : "before"] === line);
    if (found) return { path, line, side, text: feedbackText(text), quote: clip(plainText(found.text), LONGEST_QUOTE) };
    const problem = lines.has(path) ? `shows no line ${line} of the ${side} ${path}` : `has no file ${path}`;
    throw invalidInput(`The diff of ${issue.id} ${problem}. Comment on a line that it shows, or on the whole.`);
  });
  return { commit: seen.commit, ...(comments.length > 0 && { comments }) };
}
