// Nothing here is a recording. The events follow Cursor's reference, and the limit and login errors its users'
// reports. The wording of the other errors is approximate.
import { CursorAgent } from "smithers-orchestrator";

const session_id = "11111111-2222-4333-8444-555555555555";
const init = { type: "system", subtype: "init", session_id, apiKeySource: "login" };
const said = (text) => ({ type: "assistant", session_id, message: { content: [{ type: "text", text }] } });
const shell = (subtype, result) => {
  const shellToolCall = { args: { command: "touch out.txt" }, result };
  return { type: "tool_call", subtype, call_id: "c1", session_id, tool_call: { shellToolCall } };
};
const dies = (error, stdout = []) => ({ exitCode: 1, stdout, stderr: [error], recordedAt: "2026-10-05T12:00:00Z" });
const LIMIT = "ActionRequiredError: You've hit your usage limit";

export default {
  Agent: CursorAgent,
  outcomes: {
    succeeded: "tool-call",
    "quota with a reset": "monthly-limit",
    quota: "limit-mid-run",
    auth: "not-logged-in",
    setup: "unknown-model untrusted",
    "session lost": "resume-unknown",
    other: "cut-off",
  },
  documented: {
    "tool-call": {
      stdout: [
        init,
        said("Writing."),
        shell("started"),
        shell("completed", { success: { exitCode: 0, stdout: "", stderr: "" } }),
        said("Wrote out.txt."),
        {
          type: "result",
          subtype: "success",
          is_error: false,
          result: "Writing.Wrote out.txt.",
          session_id,
          usage: { inputTokens: 10, outputTokens: 5, cacheReadTokens: 90, cacheWriteTokens: 0 },
        },
      ],
    },
    "monthly-limit": dies(`${LIMIT}. Your usage limits will reset when your monthly cycle ends on 10/26/2026.`),
    "limit-mid-run": dies(LIMIT, [init, said("Writing."), shell("started")]),
    "not-logged-in": dies(
      "Error: Authentication required. Please run 'agent login' first, or set CURSOR_API_KEY environment variable.",
    ),
    "unknown-model": dies("Cannot use this model: gpt-0. Available models: auto"),
    untrusted: dies("Workspace Trust Required. Pass --trust, --yolo, or -f if you trust this directory"),
    "resume-unknown": dies(`Error: Chat ${session_id} not found`),
    "cut-off": { stdout: [init, said("You've hit your usage limit, says the log.")] },
  },
};
