import type { output, ZodType } from "zod";
import { type Message, messagesOn } from "../records/messages.ts";
import { SmithersError } from "../system/errors.ts";
import { parseJson } from "../system/parse-json.ts";
import type { OutputOf } from "./components.ts";
import type { Schema, SchemaSet, Schemas } from "./schemas.ts";

type Table<S> = (keyof S & string) | Schema;
type Value<S, T> = OutputOf<T extends keyof S ? S[T] : T>;
type Row<S, T> = Value<S, T> & { nodeId: string; iteration: number };
type Address = { nodeId: string; iteration?: number };

/** What a workflow function knows about its run. The function runs again whenever something that it read changes. */
export interface Ctx<S extends Schemas = Schemas> {
  readonly input: S extends { input: infer Input } ? output<Input> : Record<string, unknown>;
  readonly runId: string;
  /** The iteration of the workflow's only loop, from 0. With several loops it is 0: use `iterations`. */
  readonly iteration: number;
  /** The iteration of each loop, by id. */
  readonly iterations: Readonly<Record<string, number>>;
  /** A task's output in the current iteration of the loops around it; once a loop has ended, its last. */
  outputMaybe<T extends Table<S>>(table: T, address: Address): Value<S, T> | undefined;
  /** Like `outputMaybe`, but a missing output is an error. */
  output<T extends Table<S>>(table: T, address: Address): Value<S, T>;
  /** A task's newest output, from any iteration. */
  latest<T extends Table<S>>(table: T, nodeId: string): Value<S, T> | undefined;
  /** How many outputs a task has produced. */
  iterationCount(table: Table<S>, nodeId: string): number;
  /** The entries of a list that fit `schema`. The list may be JSON text, a single value or nothing. */
  latestArray<T extends Schema>(value: unknown, schema: T): output<T>[];
  /** What `smithers send` has sent to a topic, oldest first. */
  messages(topic: string): Message[];
  /** Every output under a key, oldest first. */
  readonly outputs: { readonly [Key in keyof S]: Row<S, Key>[] } & (<T extends Table<S>>(table: T) => Row<S, T>[]);
}

export interface StoredOutput {
  nodeId: string;
  scope: readonly number[];
  outputKey?: string;
  output?: unknown;
}

/** The recorded state behind `ctx`. Each method notes what it was asked for, so that a change can cause a render. */
export interface RunView {
  output(nodeId: string, iteration?: number): StoredOutput | undefined;
  outputsOf(nodeId: string): readonly StoredOutput[];
  outputsUnder(key: string): readonly StoredOutput[];
  iteration(): number;
  iterations(): Record<string, number>;
}

export function createContext(schemas: SchemaSet, view: RunView, run: { runId: string; input: unknown }): Ctx {
  const valueIn = (table: unknown, found: StoredOutput | undefined) => {
    const { key } = schemas.resolve(table);
    return found?.outputKey === key ? found?.output : undefined;
  };
  const rows = (table: unknown) =>
    view
      .outputsUnder(schemas.resolve(table).key ?? "")
      .map(({ output, nodeId, scope }) => ({ nodeId, iteration: scope.at(-1) ?? 0, ...Object(output) }));
  for (const key of Object.keys(schemas.byKey)) Object.defineProperty(rows, key, { get: () => rows(key) });

  refuseUnknown(rows, (key) => schemas.resolve(key));

  const outputMaybe = (table: unknown, address: unknown) => {
    const { nodeId, iteration } = addressOf(address);
    return valueIn(table, view.output(nodeId, iteration));
  };
  const ctx = {
    ...run,
    get iteration() {
      return view.iteration();
    },
    get iterations() {
      return view.iterations();
    },
    outputs: rows,
    outputMaybe,
    output(table: unknown, address: unknown) {
      const value = outputMaybe(table, address);
      if (value !== undefined) return value;
      const { nodeId, iteration } = addressOf(address);
      const other = view.output(nodeId, iteration)?.outputKey;
      if (other !== undefined && other !== schemas.resolve(table).key) {
        throw new SmithersError("INVALID_WORKFLOW", `ctx.output: task "${nodeId}" writes outputs.${other}. Read that.`);
      }
      throw new SmithersError(
        "MISSING_OUTPUT",
        `ctx.output: task "${nodeId}" has no output yet. Use ctx.outputMaybe, or deps on the task that needs it.`,
      );
    },
    latest: (table: unknown, address: unknown) => valueIn(table, view.outputsOf(addressOf(address).nodeId).at(-1)),
    iterationCount(table: unknown, address: unknown) {
      const found = view.outputsOf(addressOf(address).nodeId);
      return found.at(-1)?.outputKey === schemas.resolve(table).key ? found.length : 0;
    },
    latestArray,
    messages: (topic: string) => messagesOn(topic, (nodeId) => view.output(nodeId)?.output),
  };
  refuseUnknown(ctx, (name) => {
    throw new SmithersError("INVALID_WORKFLOW", `ctx has no "${name}". It has: ${Object.keys(ctx).join(", ")}.`);
  });
  // Every value was validated against the schema from which `Ctx` infers its type.
  return ctx as unknown as Ctx;
}

/** What `await`, `JSON.stringify` and `console.log` look for on any object. */
const PROBED = ["then", "toJSON", "href"];

/** Makes a read of a member that is not there an error. As the trap is on the prototype, other reads cost nothing. */
function refuseUnknown(object: object, refuse: (name: string) => unknown): void {
  const get = (inherited: object, name: string | symbol, receiver: unknown) =>
    typeof name === "symbol" || name in inherited || PROBED.includes(name)
      ? Reflect.get(inherited, name, receiver)
      : refuse(name);
  Object.setPrototypeOf(object, new Proxy(Object.create(Object.getPrototypeOf(object)), { get }));
}

function latestArray(value: unknown, schema: ZodType): unknown[] {
  const parsed = typeof value === "string" ? parseJson(value) : undefined;
  const list = parsed === undefined ? value : parsed;
  return [list ?? []].flat().flatMap((entry) => {
    const result = schema.safeParse(entry);
    return result.success ? [result.data] : [];
  });
}

/** Workflow files are not type-checked before they run, so both spellings of an address work everywhere. */
function addressOf(given: unknown): Address {
  const address: Partial<Address> = typeof given === "string" ? { nodeId: given } : Object(given);
  if (typeof address.nodeId === "string") return { nodeId: address.nodeId, iteration: address.iteration };
  throw new SmithersError("INVALID_WORKFLOW", 'Say which task to read: ctx.output(outputs.key, { nodeId: "id" }).');
}

let rendering: Ctx | undefined;

/** Makes `ctx` available to the components that `render` calls. */
export function withContext<T>(ctx: Ctx, render: () => T): T {
  const outer = rendering;
  rendering = ctx;
  try {
    return render();
  } finally {
    rendering = outer;
  }
}

/** The run's `ctx`, from inside a component. */
export function useCtx(): Ctx {
  if (rendering) return rendering;
  throw new SmithersError("INVALID_WORKFLOW", "useCtx works only inside a component. Elsewhere, pass ctx as a value.");
}
