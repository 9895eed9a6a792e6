import { PiAgent } from "smithers-orchestrator";

export default {
  Agent: PiAgent,
  options: { model: "mock/mock-model" },
  answer: "Done.",
  outcomes: {
    succeeded: "plain tool-call tool-stale-pwd resume rate-limit-then-ok",
    "rate-limit with a reset": "rate-limit rate-limit-long rate-limit-no-retry",
    billing: "insufficient-quota tool-then-quota",
    auth: "unauthorized unauthorized-text-mode no-key not-logged-in",
    overloaded: "server-error",
    context: "context-too-long",
    "session lost": "resume-unknown",
    other: "empty-answer output-truncated sigterm",
  },
};
