import { OpenClawAgent } from "smithers-orchestrator";

export default {
  Agent: OpenClawAgent,
  options: { model: "mock/mock-model" },
  answer: "Done.",
  // Tools are read from its database, which only the live tests have.
  lacks: ["tools", "sessions"],
  outcomes: {
    succeeded: "plain tool-call local-plain local-resume",
    "rate-limit with a reset": "rate-limit rate-limit-long rate-limit-long-timeout",
    billing: "insufficient-quota tool-then-quota",
    auth: "unauthorized no-key not-logged-in",
    context: "context-too-long",
    other: "output-truncated",
  },
};
