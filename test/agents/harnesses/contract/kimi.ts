import { KimiAgent } from "smithers-orchestrator";

export default {
  Agent: KimiAgent,
  options: { model: "mock-model" },
  answer: "Done.",
  // Its usage, and the sign of an answer cut short, are in its session log, which the live tests cover.
  lacks: ["usage", "stdin"],
  outcomes: {
    succeeded: "plain tool-call tool-stale-pwd resume rate-limit-then-ok output-truncated",
    quota: "plan-limit-403",
    "rate-limit with a reset": "rate-limit rate-limit-long rate-limit-no-retry",
    billing: "insufficient-quota insufficient-quota-openai-type tool-then-quota",
    auth: "unauthorized no-key not-logged-in",
    overloaded: "server-error",
    context: "context-too-long",
    setup: "yolo-rejected",
    "session lost": "resume-unknown",
    other: "empty-answer sigterm",
  },
};
