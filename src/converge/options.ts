// What a convergence can be told. The flags, the settings file, <Converge>, HTTP and MCP all derive from this schema.
import { z } from "zod";
import { FORGE_KINDS } from "../forge/forge.ts";
import { hostProblem } from "../sandbox/hosts.ts";
import { describeIssues } from "../workflow/schemas.ts";
import type { Chain } from "./agents.ts";

/** From the weakest up. */
export const PROOFS = ["reviewed", "exercised", "tested"] as const;
export type Proof = (typeof PROOFS)[number];

export const DEFAULTS = { maxRounds: 8, checkTimeoutMs: 600_000, issuesAtOnce: 4 };

const MOST_CANDIDATES = 10;

const text = z.string().regex(/^[^\0]*$/, "Give text that holds no NUL");
const texts = z.array(text);
const host = text.superRefine((given, { addIssue }) => {
  const problem = hostProblem(given);
  if (problem) addIssue(problem);
});
const labels = z.array(text.min(1)).min(1);

/** How an option is spelt on the command line, and whether the settings file takes it. */
export const spellings = z.registry<{ flag: string; inFile: boolean }>();

function option<Schema extends z.ZodType>(flag: string, schema: Schema, meaning: string, { inFile = true } = {}) {
  const optional = schema.describe(meaning).optional();
  spellings.add(optional, { flag, inFile });
  return optional;
}

const variable = text.regex(/^[A-Za-z_]\w*$/, "Give the name of a variable, and set its value in the environment");
const paths = z.array(text.min(1));
const MIN_PROOF = `--min-proof <${PROOFS.toReversed().join("|")}>`;
const NOT_IN_FILE = { inFile: false };

/** These go into the plan as they are given, so a stage reads one as `plan.NAME`. */
export const stageOptions = z.object({
  candidates: option(
    "--candidates <n>",
    z.int().min(1).max(MOST_CANDIDATES),
    "How many workers try the first round at once, of which the best is kept. Default: 1",
  ),
  knownFailures: option("--known-failures", z.boolean(), "Tests that fail on the base may go on failing, by name"),
  minProof: option(
    MIN_PROOF,
    z.enum(PROOFS),
    "The weakest proof that is merged. Default: exercised, for a change to source",
  ),
  untestedBudgetMs: option(
    "--untested-budget <time>",
    z.int().min(0),
    "How long to look for code that no test needs, or 0. Default: three times the checks' time, and at least 30 s",
  ),
});

export const optionsSchema = z.strictObject({
  checks: option("--check <command>", texts, "Commands that must pass. Default: the repository's test command"),
  constraints: option("--constraint <text>", texts, "Statements for the reviewer to judge"),
  protect: option("--protect <glob>", texts, "Paths that must not change, as patterns like those of .gitignore"),
  setup: option(
    "--setup <command>",
    text.or(z.literal(false)),
    "Prepares a fresh checkout. Default: the project's install command",
  ),
  env: option("--env <name>", z.array(variable), "Variables to pass on to the set-up, the checks and the worker"),
  copy: option("--copy <path>", paths, "Ignored files that each workspace gets, such as .env.test"),
  services: option(
    "--service <host:port>",
    texts,
    "Servers that a workspace may reach on this machine, such as localhost:5432",
  ),
  hosts: option(
    "--host <name>",
    z.array(host),
    "The only hosts reachable besides the agent's model and the registries. Default: all",
  ),
  writable: option("--writable <path>", paths, "More paths that the set-up, the checks and the worker may write to"),
  checkTimeoutMs: option(
    "--check-timeout <time>",
    z.number().positive(),
    "The time limit of each check and set-up. Default: 10 minutes",
  ),
  agents: option("--agent <label>", labels, "The workers' labels, in order. Default: every usable agent"),
  reviewers: option("--reviewer <label>", labels, "The reviewers' labels, in order. Default: another vendor's agent"),
  tester: option(
    "--tester <label>",
    text.min(1),
    "An agent that writes tests from the issue, which the worker does not see",
  ),
  review: option(
    "--no-review",
    z.boolean(),
    "Whether an agent reviews the change, or the checks alone decide",
    NOT_IN_FILE,
  ),
  maxRounds: option(
    "--max-rounds <n>",
    z.int().min(1),
    `Give up on an issue after this many rounds. Default: ${DEFAULTS.maxRounds}`,
  ),
  merge: option("--merge", z.boolean(), "Land converged issues on the current branch", NOT_IN_FILE),
  redo: option("--redo", z.boolean(), "Also work on issues that an earlier run has proven or merged", NOT_IN_FILE),
  pr: option("--pr", z.boolean(), "Push each converged issue to origin, and open a pull request", NOT_IN_FILE),
  forge: option(
    `--forge <${FORGE_KINDS.join("|")}>`,
    z.enum(FORGE_KINDS),
    "What origin is on. Default: what its name or its answers show",
    NOT_IN_FILE,
  ),
  ...stageOptions.shape,
  allowDirty: option(
    "--allow-dirty",
    z.boolean(),
    "Leave out uncommitted changes and, with --pr, unpushed commits",
    NOT_IN_FILE,
  ),
  remote: option(
    "--remote <name>",
    text.min(1),
    "A git remote through which machines share commits, and which gets the branches",
    NOT_IN_FILE,
  ),
});
export type Options = z.infer<typeof optionsSchema>;

/** Those that make sense with no worker. */
export const verifyOptions = optionsSchema
  .pick({
    checks: true,
    constraints: true,
    protect: true,
    setup: true,
    env: true,
    copy: true,
    services: true,
    hosts: true,
    writable: true,
    checkTimeoutMs: true,
    reviewers: true,
    review: true,
    knownFailures: true,
    untestedBudgetMs: true,
  })
  .extend({
    agents: option("--agent <label>", labels, "The reviewers, if no others are named"),
    minProof: option(
      MIN_PROOF,
      z.enum(PROOFS),
      "The weakest proof that passes. Default: any with a reviewer, and otherwise exercised for a change to source",
    ),
    allowDirty: option("--allow-dirty", z.boolean(), "Say nothing of uncommitted changes, which are never verified"),
    remote: option("--remote <name>", text.min(1), "A git remote through which machines share the commits"),
  });
export type VerifyOptions = z.infer<typeof verifyOptions>;

type ReadonlyLists<T> = { [Name in keyof T]: T[Name] extends string[] | undefined ? readonly string[] : T[Name] };

/** The options in a program, which can give agents as well as their labels. */
export interface ConvergeOptions extends ReadonlyLists<Omit<Options, "agents" | "reviewers" | "review" | "tester">> {
  /** Default: every usable runtime, and then the built-in agent. */
  worker?: Chain;
  /** Default: another vendor's agent than the worker, if there is one. `false` leaves it to the checks. */
  reviewer?: Chain | false;
  /** Writes tests from the issue alone, which the worker does not see. Default: none. */
  tester?: Chain;
}

const chain = z.custom<Chain>(
  (given) => (Object(given) === given || typeof given === "string") && [given].flat().length > 0,
  "Give an agent or a label, or a list of them",
);
const inProgram = optionsSchema.omit({ agents: true, reviewers: true, review: true }).extend({
  worker: chain.optional(),
  tester: chain.optional(),
  reviewer: chain.or(z.literal(false)).optional(),
  maxRounds: optionsSchema.shape.maxRounds.or(z.literal(Infinity)).optional(),
});

export const OPTION_NAMES = Object.keys(inProgram.shape);

/** What is wrong with options that no compiler has seen, if anything is. */
export function checkOptions(options: ConvergeOptions): string | undefined {
  const { error } = inProgram.safeParse(options);
  return error && `has a wrong option. ${describeIssues(error)}.`;
}

export function withAgents({ agents, reviewers, review, ...options }: Options): ConvergeOptions {
  return { ...options, worker: agents, reviewer: review !== false && reviewers };
}
