import "../agents/harnesses/shipped.ts";
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { currentTaskScope, type TaskScope } from "../agents/task-scope.ts";
import { envFiles, holdsSecret } from "../sandbox/env-files.ts";
import { mixedFiles } from "../sandbox/mixed-files.ts";
import { remapsPaths, sandboxProblem } from "../sandbox/sandbox.ts";
import type { Seal } from "../sandbox/seal.ts";
import { SealedView } from "../sandbox/sealed-view.ts";
import { expandHome, secretPaths } from "../sandbox/secret-paths.ts";
import { isEnvName } from "../system/find-env-files.ts";
import { isWithin, realPath } from "../system/paths.ts";
import { confinementOf, type ToolOptions } from "./options.ts";

const envFilesOf = new WeakMap<TaskScope, Promise<string[]>>();

/** The real path of the task's directory. Outside a task, it is the current directory. */
export function taskRoot(): string {
  return realpathSync(currentTaskScope()?.rootDir ?? ".");
}

/** The task's seal, if there is a sandbox to enforce it. */
function taskSeal(): Seal | undefined {
  const seal = currentTaskScope()?.seal;
  return seal && !sandboxProblem() ? seal : undefined;
}

/** Where `path` really leads, provided that is inside the task's directory and not hidden. It need not exist yet. */
export async function confine(path: string, options: ToolOptions): Promise<string> {
  const root = taskRoot();
  const seal = taskSeal();
  const wanted = seal ? new SealedView(seal, root).inWorkspace(resolve(root, path)) : resolve(root, path);
  let existing = wanted;
  while (!lstatSync(existing, { throwIfNoEntry: false })) existing = dirname(existing);
  // Writing through such a link would create its target, wherever that is.
  if (!existsSync(existing)) throw new Error(`${path} leads through a broken symbolic link.`);
  const real = join(realpathSync(existing), relative(existing, wanted));
  if (!isWithin(real, root)) {
    const shownAt = seal && remapsPaths() ? seal.at : root;
    throw new Error(`${path} is outside the task's directory. Use a path within ${shownAt}.`);
  }
  const mayBeNew = [wanted, real].some((each) => isEnvName(basename(each)));
  if ((await hiddenPaths(options, mayBeNew)).some((hidden) => isWithin(real, hidden))) {
    throw new Error(`${path} is hidden from agents. The user can show it by adding it to \`writable\`.`);
  }
  return real;
}

/** Git's own files are for git to write: some of them name commands that it would run outside the sandbox. */
export async function confineWrite(path: string, options: ToolOptions): Promise<string> {
  const real = await confine(path, options);
  if (confinementOf(options) && relative(taskRoot(), real).split(sep).includes(".git")) {
    throw new Error(`${path} is one of git's own files, which an agent may not write. Use git.`);
  }
  return real;
}

/** What the sandbox would hide inside the task's directory. The tools that run in this process keep away from it too. */
export async function hiddenPaths(options: ToolOptions, withNew = true): Promise<string[]> {
  const confinement = confinementOf(options);
  if (!confinement) return [];
  const [root, scope] = [taskRoot(), currentTaskScope()];
  const search = () => envFiles(root, !!scope?.seal);
  const earlier = scope && envFilesOf.get(scope);
  const atFirst = earlier ?? search();
  if (scope) envFilesOf.set(scope, atFirst);
  const files = await atFirst;
  const isNewSecret = (path: string) => isWithin(path, root) && !files.includes(path) && holdsSecret(path);
  const since = earlier && withNew ? (await search()).filter(isNewSecret) : [];
  const secrets = secretPaths().flatMap((secret) => (existsSync(secret) ? realpathSync(secret) : []));
  const shown = confinement.writable?.map((path) => realPath(resolve(root, expandHome(path)))) ?? [];
  const mixed = mixedFiles(root, [join(root, ".git/config")]).map(({ path }) => path);
  return [...secrets, ...mixed, ...files, ...since].filter(
    (path) => path !== root && isWithin(path, root) && !shown.includes(path),
  );
}
