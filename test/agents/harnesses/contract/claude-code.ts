import { ClaudeCodeAgent } from "smithers-orchestrator";

export default {
  Agent: ClaudeCodeAgent,
  outcomes: {
    succeeded: "tool-call structured-output subscription-overage subscription-warning rate-limit-429-recovers",
    "quota with a reset": "subscription-limit subscription-limit-weekly subscription-limit-mid-run spend-limit",
    "rate-limit": "rate-limit-429-no-retry subscription-429-no-headers",
    billing: "out-of-credit",
    auth: "bad-key-401-no-retry not-logged-in",
    overloaded: "overloaded-529-no-retry",
    context: "context-too-long",
    setup: "unknown-model root-bypass-refused",
    "session lost": "resume-unknown",
    other: "empty-reply sigint max-turns",
  },
};
