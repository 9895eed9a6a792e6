// The night's scripted workers. They are runtimes, so that any process which takes up a run finds them.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ISSUES } from "./project.mjs";

/** Costs differ from issue to issue, and are the same every night. */
const usageFor = (text) => ({
  inputTokens: text.length * 2700,
  outputTokens: text.length * 180,
  costUsd: text.length * 0.021,
});

const worker = (workerKind) => ({
  workerKind,
  id: workerKind,
  async generate({ rootDir, taskContext, onEvent, abortSignal }) {
    const [, id, round] = taskContext.nodeId.split("/");
    const { title, rounds = [], heard, by, says, isHeld } = ISSUES[id];
    let calls = 0;
    const use = (name, input, output) => {
      onEvent({ type: "tool-call", id: String(++calls), name, input });
      onEvent({ type: "tool-result", id: String(calls), output });
    };
    onEvent({ type: "limits", windows: [{ id: "week", label: "Week", usedPercent: 41, resetsAt: Date.now() + 3e8 }] });
    onEvent({ type: "text", text: "I will start with the tests, to see how things stand." });
    use("Bash", { command: "ls src test" }, "src/dates.js\nsrc/format.js\nsrc/money.js\nsrc/price.js\nsrc/total.js");
    const hold = join(process.env.SMITHERS_HOME, "hold");
    while (isHeld && existsSync(hold)) await sleep(100, null, { signal: abortSignal });

    const files = by?.[workerKind] ?? rounds[round - 1] ?? heard ?? rounds.at(-1);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(rootDir, path)), { recursive: true });
      writeFileSync(join(rootDir, path), text);
      use("Write", { file_path: path }, "Written.");
    }
    onEvent({ type: "text", text: says });
    return { text: says, usage: usageFor(title) };
  },
});

export default [worker("claude"), worker("gpt")];
