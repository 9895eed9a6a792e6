// Nothing here is a recording. The events follow Hermes' source. The wording of the errors is approximate.
import { HermesAgent } from "smithers-orchestrator";

const session_id = "20261005_120000_abcdef";
const init = { type: "system", subtype: "init", model: "some-model", session_id };
const result = (fields) => ({ type: "result", session_id, exit_code: 0, text: "", tokens: { input: 0 }, ...fields });
const fails = (error, ...stderr) => ({
  exitCode: 1,
  stdout: [init, result({ exit_code: 1, error })],
  stderr: [...stderr, `session_id: ${session_id}`],
});
const NO_START = "credentials or agent init failed";

export default {
  Agent: HermesAgent,
  lacks: ["apiKey"],
  outcomes: {
    succeeded: "tool-call",
    quota: "plan-limit",
    "rate-limit": "error-as-answer",
    billing: "no-credit",
    auth: "unauthorized",
    setup: "no-provider too-old",
    "session lost": "resume-unknown",
    other: "partial",
  },
  documented: {
    "tool-call": {
      stdout: [
        init,
        { type: "tool_use", name: "terminal", input: { command: "touch out.txt" } },
        { type: "tool_result", name: "terminal", output: "", is_error: false },
        { type: "text", text: "Wrote " },
        { type: "text", text: "out.txt." },
        result({ text: "Wrote out.txt.", tokens: { input: 10, output: 5, cache_read: 90, cache_write: 0 } }),
      ],
    },
    "plan-limit": fails("HTTP 429: The usage limit has been reached"),
    "error-as-answer": {
      stdout: [init, result({ text: "API call failed after 3 retries: HTTP 429: Too Many Requests" })],
    },
    "no-credit": fails("HTTP 402: Insufficient credits"),
    unauthorized: fails("HTTP 401: Incorrect API key provided"),
    "no-provider": fails(NO_START, "No inference provider configured."),
    "too-old": { exitCode: 2, stderr: ["hermes: error: unrecognized arguments: --query-file - --format stream-json"] },
    "resume-unknown": fails(NO_START, "Session not found: 11111111-1111-4111-8111-111111111111"),
    partial: { exitCode: 1, stdout: [init, result({ exit_code: 1, text: "I got halfway." })] },
  },
};
