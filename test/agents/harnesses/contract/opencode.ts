import { OpenCodeAgent } from "smithers-orchestrator";

export default {
  Agent: OpenCodeAgent,
  options: { model: "mock/mock-model" },
  answer: "Done.",
  outcomes: {
    succeeded:
      "plain tool-call tool-permission-auto tool-stale-pwd tool-stale-pwd-with-dir resume rate-limit-then-ok context-too-long-then-ok",
    "rate-limit with a reset": "rate-limit rate-limit-print-logs rate-limit-long-print-logs",
    billing: "insufficient-quota tool-then-quota",
    auth: "unauthorized no-key",
    context: "context-too-long",
    setup: "not-logged-in-print-logs tool-permission-ask",
    "session lost": "resume-unknown",
    // The last two were recorded without the log, which alone has the cause.
    other: "empty-answer output-truncated sigterm rate-limit-long not-logged-in",
  },
};
