import { AsyncLocalStorage } from "node:async_hooks";
import type { GenerateArgs } from "./contract.ts";

const KEY = Symbol.for("smithers.task-scope");
// The CLI and a workflow's tools may come from two installed copies of Smithers, which must see one scope.
const shared: typeof globalThis & { [KEY]?: AsyncLocalStorage<GenerateArgs> } = globalThis;
shared[KEY] ??= new AsyncLocalStorage();
const storage = shared[KEY];

/** Runs `fn` so that the tools it calls, however indirectly, know which task they work for. */
export function inTaskScope<T>(args: GenerateArgs, fn: () => T): T {
  return storage.run(args, fn);
}

export function currentTaskScope(): GenerateArgs | undefined {
  return storage.getStore();
}
