import { z } from "zod";
import { Converge } from "./converge/converge.ts";
import { smithersHome } from "./system/home.ts";
import { workflowError } from "./workflow/author-errors.ts";
import * as primitives from "./workflow/components.ts";
import { EscalationChain, MergeQueue } from "./workflow/composites.ts";
import { type Ctx, useCtx } from "./workflow/context.ts";
import type { WorkflowDefinition } from "./workflow/definition.ts";
import type { Children } from "./workflow/element.ts";
import { SchemaSet, type Schemas } from "./workflow/schemas.ts";

export interface SmithersOptions {
  /** Accepted from older workflow files. Runs are always kept in one store under `SMITHERS_HOME`. */
  dbPath?: string;
  readableName?: string;
  description?: string;
}

/** The output of an `Approval`. */
export const approvalDecisionSchema = z.object({
  approved: z.boolean(),
  note: z.string().nullish(),
  decidedBy: z.string().nullable(),
  decidedAt: z.string().nullable(),
});

const lacking = (what: string) => () => {
  throw workflowError(`This implementation has no ${what}. docs/migrating.md says what to use instead.`);
};

/** Older workflow files take these from `createSmithers`. Using one names it, where undefined would only puzzle. */
const LACKING: object = {
  ...Object.fromEntries(["ContinueAsNew", "Signal", "UI", "TUI"].map((name) => [name, lacking(`<${name}>`)])),
  continueAsNew: lacking("continueAsNew"),
  db: new Proxy({}, { get: lacking("db") }),
};

function refuseOptions(where: string, options: object): void {
  const [name] = Object.keys(options);
  if (name) throw workflowError(`${where} does not support the option "${name}". Remove it.`);
}

/** Declares a workflow's schemas. `input` types the run's input, and `output` holds the run's result. */
export function createSmithers<S extends Schemas>(schemas: S, options: SmithersOptions = {}) {
  const { dbPath, readableName: _name, description: _description, ...unsupported } = options;
  refuseOptions("createSmithers", unsupported);
  const set = new SchemaSet(schemas);
  const notices = dbPath ? [`dbPath is not used: runs are kept in ${smithersHome()}.`] : [];
  // The set holds each schema, or a clone of it, under the same key; `ctx` holds what those schemas validated.
  const outputs = set.byKey as Schemas as S;
  return {
    ...LACKING,
    ...primitives,
    Converge,
    EscalationChain,
    MergeQueue,
    outputs,
    tables: outputs,
    useCtx: useCtx as unknown as () => Ctx<S>,
    smithers(build: (ctx: Ctx<S>) => Children, more: Record<string, never> = {}): WorkflowDefinition {
      refuseOptions("smithers", more);
      return { schemas: set, build: build as unknown as WorkflowDefinition["build"], notices };
    },
  };
}
