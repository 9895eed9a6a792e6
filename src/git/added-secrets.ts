// Finds the secrets that files or commits would add to a repository.
import { findSecrets } from "../system/secrets.ts";
import { LONGEST_TOKEN } from "../system/token-formats.ts";
import { listed } from "../system/wording.ts";
import { type GitOptions, GREP_INPUT, git, tryGit } from "./git.ts";

export const CHUNK_BYTES = 16 * 1024 * 1024;
const OBJECTS_AT_ONCE = 200;

/** Where a secret is. It never holds the value. */
export interface SecretPlace {
  path: string;
  line: number;
  name: string;
}

export interface SeenSecret extends SecretPlace {
  value: string;
}

export const describePlaces = (places: readonly SecretPlace[]) =>
  listed(
    places.map(({ path, line, name }) => `${path}:${line} (${name})`),
    20,
  );

/** Each value once, at its first line. The bytes need not be text. */
export async function secretsInBytes(
  path: string,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
): Promise<SeenSecret[]> {
  const seen = new Map<string, SeenSecret>();
  let [overlap, firstLine] = ["", 1];
  for await (const chunk of chunks) {
    const whole = overlap + chunk.toString();
    // Without its NULs, UTF-16 reads as ASCII.
    for (const text of whole.includes("\0") ? [whole, whole.replaceAll("\0", "")] : [whole]) {
      let [line, counted] = [firstLine, 0];
      for (const { start, end, name, harmless } of findSecrets(text)) {
        const value = text.slice(start, end);
        line += linesIn(text.slice(counted, start));
        counted = start;
        if (!harmless && !seen.has(value)) seen.set(value, { path, line, name, value });
      }
    }
    overlap = whole.slice(-LONGEST_TOKEN);
    if (chunk.length >= CHUNK_BYTES) firstLine += linesIn(whole) - linesIn(overlap);
  }
  return [...seen.values()];
}

export function linesIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Those that no file of `base` holds. A private key counts by its lines, however they are quoted or indented. */
export async function notInCommit<Seen extends SeenSecret>(
  dir: string,
  base: string,
  seen: readonly Seen[],
  options?: GitOptions,
): Promise<Seen[]> {
  if (seen.length === 0) return [];
  const linesOf = ({ value }: Seen) =>
    /\n|^-----/.test(value) ? (value.replace(/\\+[rn]/g, "\n").match(/[\w+/]{40,}/g) ?? value.split("\n")) : [value];
  const input = [...new Set(seen.flatMap(linesOf))].filter(Boolean).join("\n");
  const args = [...GREP_INPUT, "--text", "--no-textconv", "--no-recurse-submodules", base, "--", ":/"];
  const { stdout } = await tryGit(dir, args, { ...options, input });
  const held = new Set(["", ...stdout.toString().split("\n")]);
  return seen.filter((each) => !linesOf(each).every((line) => held.has(line)));
}

/**
 * What a push of `commit` would publish beyond `base`, `screened` and, unless `evenIfPushed`, the remotes' branches: in
 * any version of a file, a name or a message.
 */
export async function secretsInCommits(
  dir: string,
  commit: string,
  base: string,
  { screened = base, evenIfPushed = false } = {},
): Promise<SecretPlace[]> {
  const known = [base, screened, ...(evenIfPushed ? [] : ["--remotes"])];
  const listing = await git(dir, ["rev-list", "--objects", commit, "--not", ...known]);
  const objects = listing.split("\n").filter(Boolean);
  const seen: SeenSecret[] = [];
  while (objects.length > 0) {
    const input = `${objects.splice(0, OBJECTS_AT_ONCE).join("\n")}\n`;
    const format = "--batch=%(objectname) %(objecttype) %(objectsize) %(rest)";
    const { ok, stdout, stderr } = await tryGit(dir, ["cat-file", format], { input });
    if (!ok) throw new Error(stderr);
    for (let at = 0; at < stdout.length; ) {
      const start = stdout.indexOf("\n", at) + 1;
      const [id = "", type, size, ...path] = stdout.toString("utf8", at, start - 1).split(" ");
      const end = start + Number(size);
      const chunks = Array.from({ length: Math.ceil(Number(size) / CHUNK_BYTES) }, (_, n) =>
        stdout.subarray(start + n * CHUNK_BYTES, Math.min(end, start + (n + 1) * CHUNK_BYTES)),
      );
      const where = type === "blob" ? path.join(" ") : `${type} ${id.slice(0, 12)}`;
      for (const secret of await secretsInBytes(where, chunks)) seen.push(secret);
      at = end + 1;
    }
  }
  return (await notInCommit(dir, base, seen)).map(({ value: _, ...place }) => place);
}
