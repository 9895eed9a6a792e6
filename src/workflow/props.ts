import { inspect } from "node:util";
import { workflowError } from "../loader/author-errors.ts";
import type { Props } from "./element.ts";
import { isSchema } from "./schemas.ts";

// Props are checked by hand and not with zod: this runs for every element of every render.
type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];
type Rules = Readonly<Record<string, Rule>>;

const LONGEST_ID = 500;
const isText = (value: unknown) => typeof value === "string";
const isRecord = (value: unknown): value is Props => typeof value === "object" && !!value && !Array.isArray(value);
const isId = (value: unknown) => isText(value) && value.length <= LONGEST_ID && /^[^\p{Cc}\p{Cs}]+$/u.test(value);
const isCount = (value: unknown): value is number => Number.isInteger(value) || value === Infinity;
const oneOf = (...options: unknown[]): Rule => [`one of ${options.join(", ")}`, (value) => options.includes(value)];
const atLeast = (min: number): Rule => [`a whole number, ${min} or more`, (value) => isCount(value) && value >= min];

const anything: Rule = ["anything", () => true];
const text: Rule = ["a string", isText];
const id: Rule = [`a string of 1 to ${LONGEST_ID} characters on one line`, isId];
const positive: Rule = ["a number above 0", (value) => typeof value === "number" && value > 0];
const flag: Rule = ["true or false", (value) => typeof value !== "function" && !(value instanceof Promise)];
const paths: Rule = ["a list of paths", (value) => Array.isArray(value) && value.every(isId)];
const hosts: Rule = ["a list of hosts", (value) => Array.isArray(value) && value.every(isText)];
const command: Rule = ["a list of arguments", (value) => Array.isArray(value) && value.every(isText)];
const request: Rule = ["{ title, summary? }", (value) => isRecord(value) && isText(value.title)];
const retryPolicy: Rule = [
  '{ backoff?: "fixed" | "linear" | "exponential", initialDelayMs?: number }',
  (value) => {
    if (!isRecord(value)) return false;
    const { backoff = "fixed", initialDelayMs = 0, ...rest } = value;
    const known = backoff === "fixed" || backoff === "linear" || backoff === "exponential";
    return known && typeof initialDelayMs === "number" && initialDelayMs >= 0 && Object.keys(rest).length === 0;
  },
];

const group = { id, label: text, skipIf: flag, children: anything };
const step = {
  id,
  label: text,
  kind: id,
  skipIf: flag,
  meta: anything,
  dependsOn: ["a list of task ids", (value) => Array.isArray(value) && value.every(isId)],
  needs: ["{ name: taskId }", (value) => isRecord(value) && Object.values(value).every(isId)],
} satisfies Rules;
const producer = {
  ...step,
  output: anything,
  outputSchema: ["a Zod schema", isSchema],
  timeoutMs: positive,
  continueOnFail: flag,
} satisfies Rules;

const COMPONENTS = {
  Workflow: [{ name: id, kind: id, stayHere: text, children: anything }, ["name"]],
  Sequence: [group, []],
  Parallel: [{ ...group, maxConcurrency: atLeast(1) }, []],
  // biome-ignore lint/suspicious/noThenProperty: it is the name of Branch's prop, and this table is never awaited
  Branch: [{ if: flag, then: anything, else: anything, skipIf: flag }, []],
  Loop: [{ ...group, until: flag, maxIterations: atLeast(0), onMaxReached: oneOf("return-last", "fail") }, []],
  Worktree: [{ ...group, path: text, branch: text, baseBranch: text, setup: text }, ["path"]],
  Sandbox: [{ ...group, network: oneOf(true, false), writable: paths, hosts }, []],
  Task: [
    {
      ...producer,
      children: anything,
      agent: anything,
      fallbackAgent: anything,
      deps: ["{ taskId: outputs.<key> }", isRecord],
      retries: ["a whole number", isCount],
      noRetry: flag,
      retryPolicy,
      maxSchemaRetries: atLeast(0),
      waitForQuota: flag,
      irreversible: text,
      heartbeatTimeoutMs: positive,
      maxTokens: positive,
      maxCostUsd: positive,
      heartbeatTimeout: positive,
      needsApproval: flag,
    },
    ["id", "output"],
  ],
  Approval: [
    { ...producer, request, mode: oneOf("approve"), onDeny: oneOf("fail", "continue", "skip") },
    ["id", "output", "request"],
  ],
  HumanTask: [
    { ...producer, prompt: anything, suggestion: anything, optional: flag, command },
    ["id", "output", "prompt"],
  ],
  Timer: [{ ...step, duration: anything, until: anything }, ["id"]],
} satisfies Record<string, readonly [Rules, required: readonly string[]]>;

export type Primitive = keyof typeof COMPONENTS;

export function isPrimitive(type: string): type is Primitive {
  return Object.hasOwn(COMPONENTS, type);
}

/** Throws unless every prop is one that the component has, with a value that it can use. */
export function checkProps(type: Primitive, props: Props): void {
  const [rules, required]: readonly [Rules, readonly string[]] = COMPONENTS[type];
  for (const name in props) {
    const value = props[name];
    if (value === undefined) continue;
    const rule = rules[name];
    if (!rule) throw unknownProp(type, name, Object.keys(rules));
    if (!rule[1](value)) {
      const given = inspect(value, { maxStringLength: 60, maxArrayLength: 5, depth: 0, breakLength: Infinity });
      throw workflowError(`<${type}> ${name} must be ${rule[0]}, not ${given}.`);
    }
  }
  for (const name of required) {
    if (props[name] !== undefined) continue;
    const hint = name === "output" ? " Use outputs.<key>, with a key given to createSmithers." : "";
    throw workflowError(`<${type}${isText(props.id) ? ` id="${props.id}"` : ""}> has no ${name}.${hint}`);
  }
}

/** For a component that is made of others, and so is not in the table above. */
export function refuseUnknownProps(component: string, props: object, known: readonly string[]): void {
  const unknown = Object.keys(props).find((name) => !known.includes(name));
  if (unknown) throw unknownProp(component, unknown, known);
}

function unknownProp(component: string, name: string, known: readonly string[]) {
  return workflowError(`<${component}> does not support "${name}". Remove it. Its props are: ${known.join(", ")}.`);
}
