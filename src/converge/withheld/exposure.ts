// Whether a worker could read withheld tests in the transcripts of an agent that has written or reviewed them.
import { BaseCliAgent } from "../../agents/cli/base-cli-agent.ts";
import type { AgentLike } from "../../agents/contract.ts";
import { BUILT_IN } from "../../catalog/registry.ts";
import { sandboxProblem } from "../../sandbox/sandbox.ts";
import { agentsIn } from "../../seats/pool.ts";
import { invalidInput } from "../../system/errors.ts";
import type { Agents } from "../agents.ts";

const unwrapped = (chain: readonly AgentLike[]) => chain.flatMap(agentsIn).map((agent) => agent.wrappedAgent ?? agent);
const clisIn = (agents: readonly object[]) => agents.filter((agent) => agent instanceof BaseCliAgent);

/** Throws if a worker could. Gives a notice for each runtime of which that is not known. */
export function checkExposure({ workers, testers, reviewers }: Agents): string[] {
  if (sandboxProblem()) return ["With no sandbox, a worker that looks for the withheld tests can find them."];
  const open = new Set(clisIn(unwrapped(workers)).map((cli) => cli.transcriptStore().id));
  const readers = {
    tester: clisIn(unwrapped(testers)),
    reviewer: clisIn(clisIn(unwrapped(reviewers)).map((cli) => cli.readOnly())),
  };
  for (const [role, clis] of Object.entries(readers)) {
    for (const cli of clis) {
      const { id, isAvoidable } = cli.transcriptStore();
      if (isAvoidable || !open.has(id)) continue;
      const cause = `${cli.id ?? cli.engine} would be a ${role} with a worker's config directory, and its transcripts cannot be kept apart here, so the worker could read the withheld tests.`;
      throw invalidInput(`${cause} Name other agents with --agent and --${role}, or give one another configDir.`);
    }
  }
  const isUnknown = (agent: AgentLike) => agent.engine !== BUILT_IN && clisIn(unwrapped([agent])).length === 0;
  return testers
    .filter((tester) => isUnknown(tester) && tester.engine && workers.some(({ engine }) => engine === tester.engine))
    .map(({ engine }) => `${engine} is both the tester and a worker. If it keeps transcripts, they hold the tests.`);
}
