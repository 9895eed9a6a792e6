// Makes a git tree of the files that a worker has left, as `git add` in the user's own checkout would.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { SecretPlace } from "../../git/added-secrets.ts";
import { entriesOf } from "../../git/git.ts";
import { SUBMODULE, submoduleOf } from "../workspace/checkout.ts";
import { isPlainFile } from "../workspace/files.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { exposedSecrets } from "./encrypted.ts";
import { litterIn } from "./litter.ts";
import { takeOutSecrets } from "./secrets.ts";

/** What the index tracks stays tracked. `isLeftOut` is asked of files that are new. */
export async function snapshot(
  workspace: Workspace,
  base: string,
  isLeftOut: (path: string) => boolean,
): Promise<{ tree: string; secrets: SecretPlace[]; dropped: string[] }> {
  const { repository } = workspace.context;
  const over = (args: string[], input?: string) => repository.over(workspace, args, { input });
  // To see whether a submodule is dirty, git would obey that submodule's own settings.
  const differing = (filter: string) =>
    over(["diff-files", "-z", "--name-only", "--ignore-submodules=dirty", `--diff-filter=${filter}`]);
  const removed = await differing("D");
  if (removed) await over(["update-index", "--force-remove", "-z", "--stdin"], removed);
  const [edited, others, files] = await Promise.all([
    differing("d").then(entriesOf),
    over(["ls-files", "-z", "--others", "--exclude-standard"]).then(entriesOf),
    repository.list(base),
  ]);
  const isLitter = litterIn(workspace.dir, new Set([...files.keys()].map(dirname)));
  // A path that ends in a slash is a repository of its own, whose files a commit cannot hold.
  const isWanted = (path: string) => files.has(path) || !(path.endsWith("/") || isLitter(path) || isLeftOut(path));
  const paths = [...edited, ...others.filter(isWanted)];
  const exposed = await exposedSecrets(workspace, base, paths);
  const wanted = paths.filter((path) => !exposed.has(path));
  const earlier = entriesOf(await over(["diff-index", "--cached", "-z", "--name-only", "--diff-filter=d", base]));
  const { secrets, refused } = await takeOutSecrets(workspace, base, new Set([...earlier, ...wanted]));
  const allowed = wanted.filter((path) => !refused.has(path));
  await repository.stage(workspace, allowed);
  const unmoved = [...files].filter(([path, entry]) => entry.startsWith(SUBMODULE) && !edited.includes(path));
  const inner = await Promise.all(unmoved.map(([path]) => editsIn(workspace, path)));
  const nested = others.filter((path) => path.endsWith("/") && !isLitter(path) && !isLeftOut(path));
  return { tree: await over(["write-tree"]), secrets, dropped: [...exposed, ...inner.flat(), ...nested] };
}

/** By the index that was kept outside the submodule, so that its own `.git` is not obeyed. */
async function editsIn(workspace: Workspace, submodule: string): Promise<string[]> {
  const inner = submoduleOf(workspace, submodule);
  if (!existsSync(inner.index) || !isPlainFile(workspace.dir, `${submodule}/.git/HEAD`)) return [];
  const asked = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
  return entriesOf(await workspace.context.repository.over(inner, asked)).map((path) => `${submodule}/${path}`);
}
