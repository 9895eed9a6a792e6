// The folder in which a reviewer works. It is a throwaway, so nothing that the reviewer does can reach the change.
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { GenerateArgs } from "../../agents/contract.ts";
import { projectFileTest } from "../../agents/harnesses/project-files.ts";
import { asEntries, entriesOf, git } from "../../git/git.ts";
import { makePrivateFolder } from "../../system/private-folders.ts";
import type { Supervision } from "../../system/supervise.ts";
import type { ReviewRequest } from "./contract.ts";

export async function inReviewWorkspace<T>(
  { repository, tree, diff, confidential }: ReviewRequest,
  supervision: Supervision,
  use: (folders: Pick<GenerateArgs, "rootDir" | "transcripts">) => Promise<T>,
): Promise<T> {
  const dir = makePrivateFolder(supervision.processTag);
  const transcripts = confidential ? makePrivateFolder(supervision.processTag) : undefined;
  try {
    if (repository) {
      await copyTree(repository, tree, join(dir, "repo"), supervision);
      await writeFile(join(dir, "change.diff"), diff);
    }
    return await use({ rootDir: dir, transcripts });
  } finally {
    for (const folder of [dir, transcripts ?? []].flat()) await rm(folder, { recursive: true, force: true });
  }
}

/** Through a repository of its own that borrows the objects, so that no hook, filter or index of the source is touched. */
async function copyTree(repository: string, tree: string, into: string, supervision: Supervision): Promise<void> {
  const run = (dir: string, args: string[], input?: string) => git(dir, args, { ...supervision, input });
  const locate = ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-path", "objects"];
  const [format, objects] = (await run(repository, locate)).split("\n");
  await mkdir(into);
  await run(into, ["init", "--quiet", "--template=", `--object-format=${format}`]);
  await writeFile(join(into, ".git/objects/info/alternates"), `${objects}\n`);
  await mkdir(join(into, ".git/info"));
  await writeFile(join(into, ".git/info/attributes"), "* -filter -text -ident -working-tree-encoding\n");
  await run(into, ["read-tree", "--end-of-options", tree]);
  // Vendor CLIs load these from any folder that they read, and the worker could have written them.
  const isObeyed = projectFileTest("instructions", "settings");
  const paths = entriesOf(await run(into, ["ls-files", "-z"])).filter((path) => !isObeyed(path));
  // A link becomes a file that names its target, so none leads out of the folder.
  await run(into, ["-c", "core.symlinks=false", "checkout-index", "-z", "--stdin"], asEntries(paths));
  await rm(join(into, ".git"), { recursive: true });
}
