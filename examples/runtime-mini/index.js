// A whole runtime: an agent with a `workerKind`. Smithers adds the sessions, the trace and the commands.
//
//   npm install path/to/runtime-mini
//   export MINI_BASE_URL=http://localhost:11434/v1 MINI_MODEL=qwen3
//   smithers sessions open mini "Fix the failing test"
import { spawn } from "node:child_process";
import { once } from "node:events";

const LONGEST_OUTPUT = 20_000;
const SHELL = {
  name: "shell",
  description: "Runs a command in the project's folder.",
  parameters: { type: "object", properties: { cmd: { type: "string" } }, required: ["cmd"] },
};

export default {
  workerKind: "mini",
  capabilities: {
    tools: ["shell"],
    mcp: "unsupported",
    skills: false,
    structuredOutput: "prompt",
    steering: "mid-turn",
    // It remembers nothing, so Smithers retells the conversation when a session goes on.
    resume: false,
    permissions: { "read-only": "unsupported", "workspace-write": "unconfined", full: "enforced" },
  },

  preflight() {
    if (!process.env.MINI_BASE_URL || !process.env.MINI_MODEL) throw setupError("Set MINI_BASE_URL and MINI_MODEL.");
  },

  async generate(args) {
    const { prompt, steering, sandbox, abortSignal, onEvent } = args;
    this.preflight();
    if (sandbox) throw setupError("mini cannot confine its commands. Use another runtime in a sandbox.");
    const messages = [{ role: "user", content: prompt }];
    const sent = [];
    const inbox = steering?.[Symbol.asyncIterator]();
    const listen = (next) => next.done || (sent.push(next.value) && inbox.next().then(listen));
    inbox?.next().then(listen);
    try {
      for (;;) {
        const reply = await complete(messages, abortSignal);
        messages.push(reply);
        if (reply.content) onEvent?.({ type: "text", text: reply.content });
        if (!reply.tool_calls?.length && sent.length === 0) return { text: reply.content };
        for (const { id, function: call } of reply.tool_calls ?? []) {
          const input = JSON.parse(call.arguments);
          onEvent?.({ type: "tool-call", id, name: call.name, input });
          const result = await shell(input.cmd, args);
          onEvent?.({ type: "tool-result", id, ...result });
          messages.push({ role: "tool", tool_call_id: id, content: result.output });
        }
        for (const content of sent.splice(0)) messages.push({ role: "user", content });
      }
    } finally {
      // Later messages are for the next turn.
      inbox?.return?.();
    }
  },
};

async function complete(messages, signal) {
  const response = await fetch(`${process.env.MINI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ model: process.env.MINI_MODEL, messages, tools: [{ type: "function", function: SHELL }] }),
    signal,
  });
  // Smithers reads the kind of failure, a quota wall say, from the message.
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return (await response.json()).choices[0].message;
}

async function shell(cmd, { rootDir, abortSignal, processTag }) {
  // The tag lets Smithers find and stop whatever the command starts.
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, SMITHERS_PROCESS_TAG: processTag };
  const child = spawn("sh", ["-c", cmd], { cwd: rootDir, env, signal: abortSignal, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const pipe of [child.stdout, child.stderr]) {
    pipe.setEncoding("utf8").on("data", (text) => {
      output = (output + text).slice(-LONGEST_OUTPUT);
    });
  }
  const [code] = await once(child, "close");
  return { output, isError: code !== 0 };
}

function setupError(message) {
  return Object.assign(new Error(message), { code: "AGENT_CONFIG_INVALID" });
}
