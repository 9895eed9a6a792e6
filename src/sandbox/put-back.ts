// Some settings cannot be held by a mount: a link, a file that must stay missing, and one that the user's own copy of the
// program keeps replacing. What a command may have put in the place of one is set aside, and the setting is put back.
import { existsSync, lstatSync, readFileSync, readlinkSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { foldersUpFrom } from "../system/folders-up.ts";
import { identityOf, realPath } from "../system/paths.ts";
import type { Setting } from "./placeholders.ts";

export interface LooseSetting {
  path: string;
  /** Gives the path of what it has set aside, if anything. */
  putBack(isClosing: boolean): string | undefined;
}

/** `followsPath` says that a frozen path stays so, whichever file is there. */
export function looseSettings(
  settings: readonly Setting[],
  isWritable: (path: string) => boolean,
  followsPath: boolean,
): LooseSetting[] {
  const steps = settings.flatMap(({ path }) => foldersUpFrom(path));
  const places = [...new Set(steps)].map((path) => join(realPath(dirname(path)), basename(path)));
  const links = places.filter((path) => isWritable(dirname(path)) && statsOf(path)?.isSymbolicLink());
  const busy = settings.flatMap(({ path: given, commandKeys }) => {
    const path = realPath(given);
    const isLoose = commandKeys && isWritable(dirname(path)) && !(followsPath && existsSync(path));
    return isLoose ? keepCommands(path, commandKeys) : [];
  });
  return [...links.map((path) => keepLink(path, isWritable)), ...busy];
}

function keepLink(path: string, isWritable: (path: string) => boolean): LooseSetting {
  let target = readlinkSync(path);
  return {
    path,
    putBack(isClosing) {
      const stats = statsOf(path);
      // A manager of dotfiles removes its link before it makes the next.
      if (!stats && !isClosing) return undefined;
      if (stats?.isSymbolicLink()) {
        if (existsSync(path) && !isWritable(realPath(path))) target = readlinkSync(path);
        if (readlinkSync(path) === target) return undefined;
      }
      const aside = stats && setAside(path);
      symlinkSync(target, path);
      return aside;
    },
  };
}

/** The file may change in any way, except that it gains no command while a command can write to it. */
function keepCommands(path: string, keys: readonly string[]): LooseSetting {
  const read = () => (statsOf(path)?.isFile() ? readFileSync(path, "utf8") : undefined);
  let mounted = identityOf(path);
  let kept = read();
  // It only grows. Otherwise two sandboxes could each keep putting back what the other has set aside.
  const known = new Set(commandsIn(kept ?? "{}", keys));
  return {
    path,
    putBack() {
      const [stats, text] = [statsOf(path), read()];
      const commands = text === undefined ? undefined : commandsIn(text, keys);
      // Until the mounted file has gone, and in replacing it, only someone outside can have written.
      const isUsers = mounted !== undefined;
      if (identityOf(path) !== mounted) mounted = undefined;
      if (!stats || (stats.isFile() && !commands)) return undefined;
      if (isUsers || commands?.every((command) => known.has(command))) {
        kept = text;
        for (const command of commands ?? []) known.add(command);
        return undefined;
      }
      const aside = setAside(path);
      if (kept !== undefined) writeFileSync(path, kept, { flag: "wx", mode: 0o600 });
      return aside;
    },
  };
}

/** The entries under `keys`, at any depth. Undefined for a file that is half written. */
function commandsIn(text: string, keys: readonly string[]): string[] | undefined {
  const found: string[] = [];
  const collect = (key: string, value: unknown) => {
    if (keys.includes(key)) found.push(...Object.entries(value ?? {}).map((entry) => JSON.stringify(entry)));
    return value;
  };
  return orUndefined(() => JSON.parse(text.trimStart(), collect)) === undefined ? undefined : found;
}

const statsOf = (path: string) => orUndefined(() => lstatSync(path));

function setAside(path: string): string {
  const aside = `${path}.set-aside-${Date.now()}`;
  renameSync(path, aside);
  return aside;
}
