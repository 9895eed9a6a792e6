// Who works and who reviews.

import { type AnyAgent, adoptAgent } from "../agents/adopt.ts";
import type { AgentLike } from "../agents/contract.ts";
import { ADAPTERS } from "../agents/harnesses/shipped.ts";
import { vendorOf } from "../agents/models/names.ts";
import { ANY_KEY_VARIABLE } from "../agents/providers/list.ts";
import { runtimeAgent } from "../agents/runtime-agent.ts";
import { SdkAgent } from "../agents/sdk/sdk-agent.ts";
import { preflight } from "../catalog/preflight.ts";
import { BUILT_IN, knownRuntimes } from "../catalog/registry.ts";
import { chainAgent, type Role } from "../catalog/resolve.ts";
import { accountsAndKeys, isCliAccount } from "../seats/account-agent.ts";
import { agentsIn, wrapAgents } from "../seats/pool.ts";
import { agentRuntime } from "../sessions/agent-runtime.ts";
import { invalidInput, messageOf } from "../system/errors.ts";
import { smithersHome } from "../system/home.ts";
import type { Plan } from "./plan/schema.ts";

/** Agents or labels, in order of preference. */
export type Chain = AnyAgent | string | readonly (AnyAgent | string)[];

export const listOf = (chain: Chain | undefined): (AnyAgent | string)[] => [chain ?? []].flat();

export interface Agents {
  /** Each call to one is a session, whose trace is the evidence of what it did. */
  workers: AgentLike[];
  reviewers: AgentLike[];
  testers: AgentLike[];
}

/** A chain that is given takes the place of the plan's labels. */
export function agentsOf(
  plan: Plan,
  given: { worker?: Chain; reviewer?: Chain; tester?: Chain; cwd?: string },
): Agents {
  // To look for a project's runtimes is to run its code, and that may be the change which is to be verified.
  const cwd = plan.verifies ? smithersHome() : given.cwd;
  return {
    workers: listOf(given.worker ?? plan.workers).map((each) => agentFor("worker", each, cwd)),
    reviewers: listOf(given.reviewer ?? plan.reviewers).map((each) => agentFor("reviewer", each, cwd)),
    testers: listOf(given.tester ?? plan.testers).map((each) => agentFor("tester", each, cwd)),
  };
}

const inSession = (agent: AgentLike) => runtimeAgent(agentRuntime(agent));

function agentFor(role: Role, given: AnyAgent | string, cwd?: string): AgentLike {
  if (typeof given === "string") {
    // A reviewer on a model API starts no process that a person could watch or stop.
    return chainAgent(given, { role, cwd }, (agent) =>
      role === "reviewer" && agent instanceof SdkAgent ? agent : inSession(agent),
    );
  }
  const agent = adoptAgent(given);
  if (role === "reviewer") return agent;
  const elsewhere = agentsIn(agent).find(({ fixedDirectory }) => fixedDirectory)?.fixedDirectory;
  if (!elsewhere) return wrapAgents(agent, inSession);
  const message = `A ${role} must work in its private clone, not in ${elsewhere}. Remove its cwd.`;
  throw invalidInput(message);
}

/** Vendors' CLIs and other runtimes come first, and then the built-in agent on each model API. */
async function defaultLabels(cwd: string): Promise<{ labels: string[]; runtimes: string[] }> {
  const accounts = accountsAndKeys();
  const labels = (cli: boolean) => accounts.filter((each) => isCliAccount(each) === cli).map(({ label }) => label);
  // An account says which login its CLI is to spend.
  const taken = accounts.flatMap(({ label, provider }) => [label.toLowerCase(), provider]);
  const runtimes = (await knownRuntimes(cwd)).flatMap(({ workerKind, agent }) =>
    agent && agent.engine !== BUILT_IN && !taken.includes(workerKind) ? workerKind : [],
  );
  return { labels: [...new Set([...labels(true), ...runtimes, ...labels(false)])], runtimes };
}

/** A quota wall is no fault, since the run parks until it lifts. A pool needs only one agent that works. */
async function faultOf(agent: AgentLike, rootDir: string) {
  const outcomes = await Promise.all(agentsIn(agent).map((member) => preflight(member, { rootDir })));
  const faults = outcomes.flatMap((outcome) => (outcome.kind === "ok" || outcome.kind === "quota" ? [] : outcome));
  return faults.length === outcomes.length ? faults[0] : undefined;
}

const PREFERRED = ADAPTERS.flatMap(({ descriptor }) => descriptor.account?.title ?? []).slice(0, 2);
const ADVICE = {
  worker: `Install ${PREFERRED.join(" or ")} and log in, set ${ANY_KEY_VARIABLE}, or run \`smithers agents add\`.`,
  reviewer: "Name one with --reviewer, add one with `smithers agents add`, or rely on the checks with --no-review.",
  tester: "Name another with --tester, or leave that out.",
};

/** The labels of a role's chain, and a notice for each rung that is of no use. Throws if none is usable. No model is called. */
export async function usableAgents(role: Role, given: Chain | undefined, cwd: string) {
  const found = given === undefined ? await defaultLabels(cwd) : undefined;
  const chain = found?.labels ?? listOf(given);
  const agents = chain.map((each) => agentFor(role, each, cwd));
  const faults = await Promise.all(agents.map((agent) => faultOf(agent, cwd)));
  const notices = faults.flatMap((fault, at) => {
    const name = typeof chain[at] === "string" ? chain[at] : (agents[at]?.id ?? `agent ${at + 1}`);
    // Most runtimes are simply not installed, and nobody asked for them.
    if (!fault || (fault.kind === "misconfigured" && found?.runtimes.includes(name))) return [];
    return `${name} cannot be a ${role}: ${messageOf(fault.error)}`;
  });
  if (!faults.includes(undefined)) {
    const lines = [`There is no usable agent to be the ${role}.`, ...notices, ADVICE[role]];
    throw invalidInput(lines.join("\n"));
  }
  const usable = found ? chain.filter((_, at) => !faults[at]) : chain;
  return { labels: usable.filter((each) => typeof each === "string"), notices };
}

type Traits = Pick<AgentLike, "engine" | "model">;

/**
 * Orders reviewers so that a model judges its own kind last: other vendors, then those that may be one, then the
 * worker's vendor, and last its very model. None is dropped, so a quota wall still has somewhere to go.
 */
export function preferOtherVendor<Agent extends Traits>(candidates: readonly Agent[], worker: Traits): Agent[] {
  const own = vendorOf(worker);
  const closeness = (agent: Traits) => {
    if (agent.model === worker.model && (agent.model || agent.engine === worker.engine)) return 3;
    const vendor = vendorOf(agent);
    return !vendor || !own ? 1 : vendor === own ? 2 : 0;
  };
  return candidates.toSorted((a, b) => closeness(a) - closeness(b));
}
