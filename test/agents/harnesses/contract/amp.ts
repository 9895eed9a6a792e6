// The real binary was recorded only as far as its login. The wording of `no-credit` is from a user's report, and that of
// `resume-unknown` is a guess.
import { AmpAgent } from "smithers-orchestrator";

const session_id = "T-11111111-2222-4333-8444-555555555555";
const init = { type: "system", subtype: "init", session_id, tools: ["Bash"], mcp_servers: [] };
const usage = { input_tokens: 10, cache_read_input_tokens: 90, output_tokens: 5 };
const message = (type, block, more) => ({ type, session_id, message: { role: type, content: [block], ...more } });
const failed = (error) => ({ type: "result", subtype: "error_during_execution", is_error: true, error, session_id });

export default {
  Agent: AmpAgent,
  outcomes: {
    succeeded: "tool-call",
    billing: "no-credit out-of-credits",
    auth: "not-logged-in unauthorized",
    "session lost": "resume-unknown",
    other: "unreachable",
  },
  documented: {
    "tool-call": {
      stdout: [
        init,
        message("user", { type: "text", text: "Do it." }),
        message("assistant", { type: "tool_use", id: "t1", name: "Bash", input: { cmd: "touch out.txt" } }, { usage }),
        message("user", { type: "tool_result", tool_use_id: "t1", content: "", is_error: false }),
        message("assistant", { type: "text", text: "Wrote out.txt." }, { usage }),
        { type: "result", subtype: "success", is_error: false, num_turns: 2, result: "Wrote out.txt.", session_id },
      ],
    },
    "no-credit": { exitCode: 1, stderr: ["Error: 402 Execute mode (amp -x) and the Amp SDK require paid credits"] },
    "out-of-credits": { stdout: [init, failed("Out of Credits")] },
    "resume-unknown": { exitCode: 1, stderr: [`Error: Thread ${session_id} does not exist`] },
  },
};
