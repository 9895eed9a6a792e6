import { SmithersError } from "../system/errors.ts";
import type { AgentLike } from "./contract.ts";

/** What a task's `agent` prop takes. */
export type AnyAgent = AgentLike;

/** The same `AgentLike` every time for one value. Runs for every rung of every task of every render. */
export function adoptAgent(agent: AnyAgent): AgentLike {
  if (typeof agent?.generate === "function") return agent;
  throw new SmithersError("INVALID_WORKFLOW", "An agent must be an object with a generate() method.");
}
