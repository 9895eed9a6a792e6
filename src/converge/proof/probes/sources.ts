// The files of a change that are worth breaking.
import { isUtf8 } from "node:buffer";
import type { Repository } from "../../repository.ts";
import type { FileChange } from "../../trace/evidence.ts";
import { isRunner, isTest } from "../file-kinds.ts";
import { isSource } from "../strength.ts";
import type { ChangedFile } from "./list.ts";

const REGULAR_FILE = "100";
const MOST = { files: 200, bytes: 1_000_000 };

/** Nobody expects a test to need types, benchmarks, examples, or what builds the project. */
const NEEDS_NO_TEST = [
  /\.(d\.[cm]?ts|pyi)$/,
  // Further down, `example` is often a part of a package's name.
  /^(bench(es|marks?)?|examples?|demos?|docs?|scripts?)\/|^(packages|crates)\/[^/]+\/(bench(es|marks?)?|examples?|scripts)\//i,
  /(^|\/)((rollup|rolldown|webpack|tsup|tsdown|esbuild|build|prettier)\.config\.\w+|(gulp|grunt)file\.\w+|\.npmignore)$/i,
  /^((crates\/[^/]+\/)?build\.rs|setup\.py|MANIFEST\.in|(build|bench(mark)?)\.([cm]?[jt]s|sh))$/,
];

/** To put back a file that nothing uses any more would show nothing. */
export const isProbed = ({ path, kind }: FileChange) =>
  kind !== "delete" &&
  isSource(path) &&
  !isTest(path) &&
  !isRunner(path) &&
  !NEEDS_NO_TEST.some((each) => each.test(path));

/** `unread` are too many, too large or not UTF-8. Of a file that has moved, only what was edited counts. */
export async function readSources(repository: Repository, base: string, commit: string, changes: FileChange[]) {
  const [listing, renames] = await Promise.all([repository.list(commit), repository.renames(base, commit)]);
  const paths = changes.flatMap((each) =>
    isProbed(each) && listing.get(each.path)?.startsWith(REGULAR_FILE) ? each.path : [],
  );
  const files: ChangedFile[] = [];
  const unread = paths.slice(MOST.files);
  for (const path of paths.slice(0, MOST.files)) {
    const was = renames.get(path) ?? path;
    const blobOf = async (name: string) => (await repository.try(["cat-file", "blob", name])).stdout;
    const blobs = await Promise.all([blobOf(`${base}:${was}`), blobOf(`${commit}:${path}`)]);
    if (blobs.some((blob) => blob.includes(0))) continue;
    const [before = "", after = ""] = blobs.map(String);
    if (blobs.some((blob) => blob.length > MOST.bytes || !isUtf8(blob))) unread.push(path);
    else files.push({ path, before, after, hunks: await repository.hunks(base, commit, path, was) });
  }
  return { files, unread };
}
