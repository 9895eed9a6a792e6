import { fileURLToPath } from "node:url";
import { AcpAgent } from "smithers-orchestrator";

export default {
  Agent: AcpAgent,
  options: { command: "some-agent", args: ["acp"] },
  player: `node "${fileURLToPath(new URL("../../../support/acp-player.mjs", import.meta.url))}"`,
  answer: "Done.",
  lacks: ["apiKey"],
  outcomes: {
    succeeded: "tool-call kimi-tool-call",
    quota: "kimi-plan-limit-403",
    "rate-limit with a reset": "opencode-rate-limit",
    auth: "opencode-unauthorized kimi-unauthorized kimi-not-logged-in",
    // Kimi ends these turns with no text and no error.
    other: "kimi-rate-limit kimi-insufficient-quota",
  },
};
