import type { AgentLike } from "../../agents/contract.ts";

type Traits = Pick<AgentLike, "engine" | "model">;

const VENDORS: Record<string, RegExp> = {
  anthropic: /claude|anthropic|\b(opus|sonnet|haiku|fable)\b/i,
  openai: /gpt|codex|openai(?!-compatible)|\bo\d\b/i,
  google: /gemini|gemma|antigravity/i,
  moonshot: /kimi|moonshot/i,
  alibaba: /qwen/i,
  deepseek: /deepseek/i,
  meta: /(?<!o)llama/i,
  mistral: /[a-z]stral/i,
  xai: /grok/i,
};

/** Who made the model. Its name outranks the harness, since many harnesses run any vendor's. */
function vendorOf({ engine = "", model = "" }: Traits): string | undefined {
  const among = (name: string) => Object.entries(VENDORS).find(([, pattern]) => pattern.test(name))?.[0];
  return among(model) ?? among(engine);
}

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
