// Nothing here is a recording. It follows Antigravity's changelog, and the output that its users have published.
// The wording of `unknown-flag` and `resume-unknown` is approximate.
import { AntigravityAgent } from "smithers-orchestrator";

const conversation_id = "11111111-2222-4333-8444-555555555555";
const init = { event: "init", conversation_id };
const usage = { input_tokens: 10, output_tokens: 5, cache_read_tokens: 90 };
const step = (step_index, step_type, state, fields) => ({
  event: "step_update",
  step_update: { conversation_id, step_index, step_type, state, ...fields },
});
const result = (fields) => ({
  event: "result",
  result: { conversation_id, status: "SUCCESS", response: "", ...fields },
});
const tool_info = { name: "run_command", parameters: { CommandLine: "touch out.txt" } };
const WALL = "Individual quota reached. Please upgrade your subscription to increase your limits. Resets in 2h39m52s.";
const detail = { short_error: WALL, status: "RESOURCE_EXHAUSTED", error_code: 429, retryable: true };

export default {
  Agent: AntigravityAgent,
  outcomes: {
    succeeded: "tool-call",
    "quota with a reset": "plan-limit plan-limit-stderr-only",
    billing: "no-credit",
    auth: "not-logged-in",
    setup: "denied unknown-flag",
    "session lost": "resume-unknown",
    other: "print-timeout empty-answer",
  },
  documented: {
    "tool-call": {
      stdout: [
        init,
        step(0, "user_input", "DONE"),
        step(1, "agent_response", "DONE", { usage }),
        step(2, "tool", "ACTIVE", { tool_info }),
        step(2, "tool", "DONE", { tool_info: { ...tool_info, output: "" } }),
        step(3, "agent_response", "ACTIVE", { text_delta: "Wrote " }),
        step(3, "agent_response", "DONE", { text_delta: "out.txt.", usage }),
        result({ response: "Wrote out.txt.", usage: { input_tokens: 20, output_tokens: 10, cache_read_tokens: 180 } }),
      ],
    },
    "plan-limit": {
      exitCode: 3,
      stdout: [init, result({ status: "ERROR", error: WALL, finished_reason: "error" })],
      stderr: [`AGY_ERROR: ${JSON.stringify(detail)}`],
    },
    "plan-limit-stderr-only": { exitCode: 3, stdout: [init], stderr: [`AGY_ERROR: ${JSON.stringify(detail)}`] },
    "no-credit": {
      exitCode: 3,
      stdout: [init, result({ status: "ERROR", error: "Your AI credits balance is too low to continue." })],
    },
    "not-logged-in": { exitCode: 1, stderr: ["Error: authentication required. Run 'agy' to log in, then retry."] },
    denied: { stdout: [init, result({ denied_actions: [{ action: "command", display_name: "RunCommand" }] })] },
    "unknown-flag": { exitCode: 2, stderr: ["flags provided but not defined: -input-format"] },
    "resume-unknown": {
      stdout: [init, result({ response: "Go on with what?" })],
      stderr: ['warning: conversation "11111111-1111-4111-8111-111111111111" not found'],
    },
    "print-timeout": { stdout: [init, result({ response: "Half of", finished_reason: "print_timeout" })] },
    "empty-answer": { stdout: [init, result()] },
  },
};
