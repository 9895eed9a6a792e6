// From a label to an agent. A label names an account, a key in the environment or a runtime, in that order.
import type { AgentLike } from "../agents/contract.ts";
import { CodingAgent } from "../coding-agent/coding-agent.ts";
import type { CodingAgentOptions } from "../coding-agent/options.ts";
import { type AccountAgentOptions, accountsAndKeys, agentOf, isCliAccount } from "../seats/account-agent.ts";
import { findAccount, withLabel } from "../seats/accounts.ts";
import { invalidInput, messageOf, SmithersError, setupError, unlessSmithersError } from "../system/errors.ts";
import { listed } from "../system/wording.ts";
import { BUILT_IN, findRuntimeAgent, registered, SHIPPED } from "./registry.ts";

export type Role = "worker" | "reviewer" | "tester";

export interface ResolveOptions {
  /** On a model API, a worker is the built-in agent. A reviewer is always read-only. Default: `worker`. */
  role?: Role;
  /** The user's project, whose runtimes are imported. It must not be a folder that a worker writes to. */
  cwd?: string;
  /** One that the agent does not take is refused. The built-in agent takes all, and an added runtime none. */
  options?: CodingAgentOptions;
}

const HARNESS_OPTIONS = ["model", "systemPrompt", "permissions", "env", "writable"];

/** Throws `INVALID_INPUT` if the label names nothing that can take the role. It runs no preflight. */
export async function resolveAgent(label: string, request: ResolveOptions = {}): Promise<AgentLike> {
  const known = withoutImports(label, request);
  if (known) return known;
  const added = await findRuntimeAgent(label, request.cwd).catch((error: unknown) => {
    const labels = accountsAndKeys().map((account) => account.label);
    const accounts = labels.length > 0 ? ` The accounts are: ${labels.join(", ")}.` : "";
    throw invalidInput(`There is no account "${label}".${accounts} ${messageOf(error)}`);
  });
  return asItsAuthorMadeIt(added, label, request);
}

/**
 * `resolveAgent` for a render, which can neither wait nor fail for one rung. A label that names nothing gives an agent
 * that fails its preflight, so the rest of a chain still works. `wrap` is given the agent once that is known.
 */
export function chainAgent(label: string, request: ResolveOptions, wrap = (agent: AgentLike) => agent): AgentLike {
  const ready = unlessSmithersError(() => {
    const known = withoutImports(label, request);
    return known && wrap(known);
  });
  return ready ?? deferred({ id: label, engine: label }, async () => wrap(await resolveAgent(label, request)));
}

/**
 * The agent of an account, for a task's chain. An account that is gone, or whose key is not set, gives an agent that fails
 * its preflight. It never gives a runtime of the same name, since that would move the bill.
 */
export function accountAgent(label: string, options: AccountAgentOptions = {}): AgentLike {
  try {
    return agentOf(findAccount(String(label), accountsAndKeys()), options);
  } catch (error) {
    if (!SmithersError.is(error)) throw error;
    return deferred({ id: label, engine: "account", model: options.model }, () => Promise.reject(error));
  }
}

/** Undefined for a label that only importing the project's modules can explain. */
function withoutImports(label: string, request: ResolveOptions): AgentLike | undefined {
  const isReviewer = request.role === "reviewer";
  const options: CodingAgentOptions = { ...request.options, ...(isReviewer && { permissions: "read-only" }) };
  const account = withLabel(accountsAndKeys(), label);
  if (account) {
    if (isReviewer || isCliAccount(account)) return agentOf(account, only(HARNESS_OPTIONS, options, label));
    return new CodingAgent({ ...options, id: account.label, account: account.label });
  }
  const added = registered.get(label);
  const Agent = SHIPPED.get(label);
  if (added && !(Agent && isReviewer)) return asItsAuthorMadeIt(added, label, request);
  if (label === BUILT_IN) return new CodingAgent({ ...options, id: label });
  return Agent && new Agent(only(HARNESS_OPTIONS, options, label));
}

function asItsAuthorMadeIt(agent: AgentLike, label: string, { role, options = {} }: ResolveOptions): AgentLike {
  if (role === "reviewer" || options.permissions === "read-only") {
    throw invalidInput(`The runtime "${label}" cannot be made read-only. Use another agent.`);
  }
  only([], options, label);
  return agent;
}

/** To ignore a limit or a permission would let the agent do more than the user meant. */
function only(taken: string[], options: CodingAgentOptions, label: string): AccountAgentOptions {
  const isEmpty = (value: unknown) => value === undefined || ["{}", "[]"].includes(JSON.stringify(value));
  const given = Object.entries(options).filter(([, value]) => !isEmpty(value));
  const refused = given.flatMap(([name]) => (taken.includes(name) ? [] : name));
  if (refused.length === 0) return Object.fromEntries(given);
  const cause = `"${label}" does not take ${listed(refused, Infinity)}, as the built-in agent does.`;
  throw invalidInput(`${cause} Leave that out, or name an account with an API key.`);
}

function deferred(traits: Pick<AgentLike, "id" | "engine" | "model">, find: () => Promise<AgentLike>): AgentLike {
  const load = () => find().catch((error: unknown) => Promise.reject(setupError(messageOf(error))));
  return {
    ...traits,
    preflight: async (args) => (await load()).preflight?.(args),
    generate: async (args) => (await load()).generate(args),
  };
}
