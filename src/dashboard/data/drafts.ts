// What a person has typed and not yet sent. It outlives its form, a reload and the tab, which a phone closes at will.
import { parseJson } from "../../system/parse-json.ts";
import { Shared, useShared } from "./shared.ts";

const PREFIX = "smithers-draft:";
const KEEP_MS = 14 * 24 * 3_600_000;

const drafts = new Map<string, Shared<unknown>>();

function read(name: string): unknown {
  const { at, value }: { at?: number; value?: unknown } = Object(parseJson(localStorage.getItem(name) ?? ""));
  return at !== undefined && Date.now() - at < KEEP_MS ? value : undefined;
}

function write(name: string, value: unknown): void {
  try {
    if (value === undefined) localStorage.removeItem(name);
    else localStorage.setItem(name, JSON.stringify({ at: Date.now(), value }));
  } catch {
    // The browser's storage is full. The draft still lasts until a reload.
  }
}

for (const name of Object.keys(localStorage)) {
  if (name.startsWith(PREFIX) && read(name) === undefined) localStorage.removeItem(name);
}
addEventListener("storage", ({ key }) => key && drafts.get(key)?.set(read(key)));

type Draft<T> = [draft: T, setDraft: (draft: T) => void];

/**
 * Like `useState`, for text or any JSON. `key` names what it is about, such as `comment:${runId}:${issueId}`, and forms
 * with one key share one draft. Once it is sent, set it to `empty`, which forgets it.
 */
export function useDraft(key: string): Draft<string>;
export function useDraft<T>(key: string, empty: T): Draft<T>;
export function useDraft(key: string, empty: unknown = ""): Draft<unknown> | Draft<string> {
  const name = PREFIX + key;
  const shared = drafts.get(name) ?? new Shared(read(name));
  drafts.set(name, shared);
  function setDraft(draft: unknown) {
    const value = JSON.stringify(draft) === JSON.stringify(empty) ? undefined : draft;
    shared.set(value);
    write(name, value);
  }
  return [useShared(shared) ?? empty, setDraft];
}
