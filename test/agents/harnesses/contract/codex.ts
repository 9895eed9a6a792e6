import { CodexAgent } from "smithers-orchestrator";

export default {
  Agent: CodexAgent,
  outcomes: {
    succeeded: "tool-call rate-limit-in-stream",
    "quota with a reset": "subscription-limit subscription-limit-weekly",
    "rate-limit": "rate-limit-429-no-retry",
    billing: "out-of-credit",
    auth: "bad-key-401-no-retry not-logged-in",
    overloaded: "overloaded-503 server-error-500",
    context: "context-too-long",
    setup: "unknown-model no-git-refused",
    "session lost": "resume-unknown",
    other: "empty-reply sigterm",
  },
};
