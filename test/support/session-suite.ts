// One suite for every runtime. The command line runs each session, so every operation crosses between processes.
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { session } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { eventually, smithers, start } from "./cli.ts";
import { modelServer } from "./model-server.ts";
import { scratch, writeFiles } from "./scratch.ts";

const newest = () => session.list()[0];
const heard = (request) => request.messages.map(({ text }) => text).join("\n");

/** `install(server, cwd)` sets the runtime up, and gives `{ label, workerKind, env, agent }`; `agent` is source code. */
export function sessionSuite(install) {
  async function setUp(script) {
    const server = await modelServer(script);
    const cwd = scratch({ "old.txt": "old\n", "gone.txt": "gone\n", ".gitignore": "node_modules\n" });
    const { label, workerKind = label, env, agent } = await install(server, cwd);
    for (const args of [["init"], ["add", "."], ["commit", "-m", "Start"]])
      execFileSync("git", args, { cwd, stdio: "pipe" });
    const cli = (...args) => smithers([...args, "--json"], { cwd, env });
    const begin = (...args) => start([...args, "--json"], { cwd, env });
    return { server, cwd, label, workerKind, agent, cli, begin };
  }

  test("opens a session, whose trace has the same shape on every runtime", async () => {
    const command = `echo "it's new" > new.txt; echo more >> old.txt; rm gone.txt; cat new.txt`;
    const { cli, label, workerKind, cwd } = await setUp([{ shell: command }, { shell: "exit 3" }, "Wrote it."]);
    const opened = await cli("sessions", "open", label, "Do the task.");
    expect(opened).toMatchObject({ code: 0, json: { status: "done", workerKind, text: "Wrote it.", rootDir: cwd } });

    const { entries } = (await cli("sessions", "show", opened.json.sessionId.slice(0, 5))).json;
    const work = entries.filter(({ type }) => !["usage", "notice", "limits"].includes(type));
    expect(work).toMatchObject([
      { type: "message", text: "Do the task." },
      { type: "tool-call", command },
      { type: "tool-result", id: work[1].id, output: expect.stringContaining("it's new") },
      { type: "tool-call", command: "exit 3" },
      { type: "tool-result", id: work[3].id, isError: true },
      { type: "text", text: "Wrote it." },
      { type: "file-change", path: "gone.txt", kind: "delete" },
      { type: "file-change", path: "new.txt", kind: "add" },
      { type: "file-change", path: "old.txt", kind: "update" },
      { type: "end", status: "done" },
    ]);
    expect(work[2].isError).toBeFalsy();
  });

  test("steers a turn that is running, and later resumes the session", async () => {
    const sent = [];
    const first = async () => {
      sent.push(await cli("sessions", "send", newest().sessionId, "Use quince."));
      return { shell: "true" };
    };
    const { cli, label, server } = await setUp([first, "Used quince.", "Used medlar."]);
    const opened = await cli("sessions", "open", label, "Do the task.");
    expect(opened).toMatchObject({ code: 0, json: { text: "Used quince." } });
    const { sessionId } = opened.json;
    expect(sent[0].json).toEqual({ sessionId, status: "running", delivery: "mid-turn" });
    expect(server.requests).toHaveLength(2);
    expect(heard(server.requests[1])).toContain("Use quince.");

    const resumed = await cli("sessions", "send", sessionId, "Now medlar.");
    expect(resumed.json).toMatchObject({ sessionId, delivery: "resumed", status: "done", text: "Used medlar." });
    expect(heard(server.requests[2])).toMatch(/Do the task\..*Used quince\..*Now medlar\./s);
    const { entries } = await session.readKey(sessionId, "runtime.trace");
    const messages = entries.filter(({ type }) => type === "message").map(({ text }) => text);
    expect(messages).toEqual(["Do the task.", "Use quince.", "Now medlar."]);
  });

  test("acts on a message that comes while the model gives its last answer", async () => {
    const late = async () => {
      await session.send(newest().sessionId, "/usage is the route to fix.");
      return "Done.";
    };
    const { cli, label, server } = await setUp([late, "Fixed the route."]);
    expect((await cli("sessions", "open", label, "Do the task.")).json.text).toBe("Fixed the route.");
    expect(heard(server.requests[1])).toContain("/usage is the route to fix.");
  });

  test("stops a session and its command", async () => {
    const mark = `sleep 600.${randomInt(1e9)}`;
    // Codex leaves a slow command running, and asks the model what to do next.
    const script = ({ afterTool }) => (afterTool ? { hang: true } : { shell: mark });
    const { cli, begin, label } = await setUp(script);
    const running = begin("sessions", "open", label, "Do the task.");
    await eventually(() => commandsWith(mark).length > 0 || running.child.exitCode !== null);
    expect(commandsWith(mark), running.stderr).not.toEqual([]);
    const { sessionId } = newest();
    expect((await cli("sessions", "stop", sessionId)).json).toEqual({ sessionId, status: "stopped" });
    expect(commandsWith(mark)).toEqual([]);
    expect(await running.done).toMatchObject({ code: 2, json: { status: "stopped" } });
    expect((await session.readTrace(sessionId)).entries.at(-1)).toMatchObject({ type: "end", status: "stopped" });
  });

  test("`smithers steer` reaches a workflow's task in the middle of its turn", async () => {
    const first = async () => {
      await cli("steer", "r", "Use quince.");
      return { shell: "true" };
    };
    const { cli, server, cwd, agent } = await setUp([first, { json: { summary: "Used quince." } }]);
    writeFiles(cwd, {
      "flow.tsx": `import * as s from "smithers-orchestrator";
        import { z } from "zod";
        const { Workflow, Task, smithers, outputs } = s.createSmithers({ output: z.object({ summary: z.string() }) });
        const agent = ${agent};
        export default smithers(() => (
          <Workflow name="w"><Task id="t" output={outputs.output} agent={agent} noRetry>Do the task.</Task></Workflow>
        ));`,
    });
    const { json } = await cli("up", "flow.tsx", "--run-id", "r");
    expect(json).toMatchObject({ status: "finished", output: { summary: "Used quince." } });
    expect(server.requests).toHaveLength(2);
    expect(heard(server.requests[1])).toContain("Use quince.");
  });
}

/** The command lines of live processes that hold `mark`. A sandbox has pids of its own, so a pid file would not do. */
function commandsWith(mark) {
  const lines = execFileSync("ps", ["-A", "-ww", "-o", "args="], { encoding: "utf8" }).split("\n");
  return lines.filter((line) => line.includes(mark));
}
