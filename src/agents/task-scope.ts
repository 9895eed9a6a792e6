import { AsyncLocalStorage } from "node:async_hooks";
import type { GenerateArgs, Permissions } from "./contract.ts";

export interface TaskScope extends GenerateArgs {
  /** Those of the agent that is calling, if it has any. */
  permissions?: Permissions;
  /** Has `close` called when the agent's call ends. */
  defer(close: () => Promise<void>): void;
}

const KEY = Symbol.for("smithers.task-scope");
// The CLI and a workflow's tools may come from two installed copies of Smithers, which must see one scope.
const shared: typeof globalThis & { [KEY]?: AsyncLocalStorage<TaskScope> } = globalThis;
shared[KEY] ??= new AsyncLocalStorage();
const storage = shared[KEY];

/** Runs `fn` so that the tools it calls, however indirectly, know which task they work for. */
export async function inTaskScope<T>(args: Omit<TaskScope, "defer">, fn: () => Promise<T>): Promise<T> {
  const deferred: (() => Promise<void>)[] = [];
  const defer: TaskScope["defer"] = (close) => void deferred.push(close);
  try {
    // On Node 20, a field that is added after a spread gives each object a class of its own.
    return await storage.run(Object.assign({}, args, { defer }), fn);
  } finally {
    for (const close of deferred) await close();
  }
}

export function currentTaskScope(): TaskScope | undefined {
  return storage.getStore();
}
