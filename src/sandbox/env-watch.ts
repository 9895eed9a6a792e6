// Tells when a file such as `.env` is made or written in a folder that the search for them reaches, or in a new one.
import { type FSWatcher, lstatSync, watch } from "node:fs";
import { join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { findEnvFiles, isEnvName, isSkipped, LEVELS } from "../system/find-env-files.ts";
import { isWithin } from "../system/paths.ts";

/** Those of one search, and room for new ones. The system allows each user only so many. */
const MOST_FOLDERS = 3_000;

/** Sandboxes that are open at once share a watch. */
const watches = new Map<string, { listeners: Set<() => void>; close(): void }>();

/** Gives the function that stops it. */
export function onEnvFileChange(root: string, listener: () => void, levels = LEVELS): () => void {
  const key = `${levels} ${root}`;
  const listeners = watches.get(key)?.listeners ?? new Set();
  const tell = () => {
    for (const each of listeners) each();
  };
  const close = watches.get(key)?.close ?? watchBelow(root, levels, tell);
  watches.set(key, { listeners: listeners.add(listener), close });
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    watches.delete(key);
    close();
  };
}

function watchBelow(root: string, levels: number, tell: () => void): () => void {
  const watchers = new Map<string, FSWatcher>();

  function add(folder: string, levels: number): void {
    if (watchers.size >= MOST_FOLDERS) return;
    function heard(event: string, name: string | null): void {
      if (name === null || isEnvName(name)) tell();
      else if (event === "rename" && levels > 1 && !isSkipped(folder, name)) renew(join(folder, name), levels - 1);
    }
    const watcher = orUndefined(() => watch(folder, { persistent: false }, heard).on("error", () => {}));
    if (watcher) watchers.set(folder, watcher);
  }

  function drop(folder: string): void {
    if (!watchers.has(folder)) return;
    for (const [path, watcher] of watchers) {
      if (!isWithin(path, folder)) continue;
      watcher.close();
      watchers.delete(path);
    }
  }

  function renew(path: string, levels: number): void {
    drop(path);
    const isFolder = orUndefined(() => lstatSync(path))?.isDirectory();
    if (isFolder && findEnvFiles(path, { levels, onFolder: add }).length > 0) tell();
  }

  findEnvFiles(root, { levels, onFolder: add });
  return () => {
    for (const watcher of watchers.values()) watcher.close();
  };
}
