import { GeminiAgent } from "smithers-orchestrator";

export default {
  Agent: GeminiAgent,
  outcomes: {
    succeeded: "tool-call",
    "quota with a reset": "subscription-limit",
    quota: "quota-daily",
    "rate-limit with a reset": "rate-limit-429-long-delay",
    billing: "out-of-credit",
    auth: "bad-key-400 bad-key-401 not-logged-in",
    overloaded: "overloaded-503-no-retry",
    context: "context-too-long",
    setup: "unknown-model untrusted-refused",
    "session lost": "resume-unknown",
    other: "empty-reply",
  },
};
