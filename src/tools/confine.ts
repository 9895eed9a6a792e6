import { existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { currentTaskScope } from "../agents/task-scope.ts";

/** The real path of the task's directory. Outside a task, it is the current directory. */
export function taskRoot(): string {
  return realpathSync(currentTaskScope()?.rootDir ?? ".");
}

/** Where `path` really leads, provided that is inside the task's directory. It need not exist yet. */
export function confine(path: string): string {
  const root = taskRoot();
  const wanted = resolve(root, path);
  let existing = wanted;
  while (!lstatSync(existing, { throwIfNoEntry: false })) existing = dirname(existing);
  // Writing through such a link would create its target, wherever that is.
  if (!existsSync(existing)) throw new Error(`${path} leads through a broken symbolic link.`);
  const real = join(realpathSync(existing), relative(existing, wanted));
  if (relative(root, real).split(sep)[0] === "..") {
    throw new Error(`${path} is outside the task's directory. Use a path within ${root}.`);
  }
  return real;
}
