import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { accountsPath, readAccounts } from "../../src/seats/accounts.ts";
import { shellCommand } from "../../src/system/shell-quote.ts";
import { fakeCodex, KEY, onPath, saveAccounts } from "../seats/support.ts";
import { CLI, eventually, smithers } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const run = (line, options = {}) => smithers(line.split(" "), { cwd: process.env.HOME, ...options });

test("accounts are added, listed and removed, and no output holds a key", async () => {
  const outputs = [
    await run(`agents add --provider anthropic-api --label flag --apiKey ${KEY} --json`),
    await run("agents add --provider openai-api --label piped --api-key -", { input: `\uFEFF${KEY}\r\n` }),
    await run("agents add --provider gemini-api --label named --apiKeyEnv TEAM_KEY", { env: { TEAM_KEY: KEY } }),
    await run("agents add --provider codex --label work --configDir seats/a --model m"),
    await run("agents list"),
    await run("agents remove flag --json"),
  ];
  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0, 0]);
  expect(JSON.stringify(outputs)).not.toContain(KEY);
  expect(outputs[3].stdout).toContain(`To log in: CODEX_HOME=${process.env.HOME}/seats/a codex login`);
  expect(outputs[4].stdout).toMatchInlineSnapshot(`
    "LABEL  PROVIDER       MODEL  LOGIN OR KEY
    flag   anthropic-api         stored key
    piped  openai-api            stored key
    named  gemini-api            $TEAM_KEY
    work   codex          m      ~/seats/a
    "
  `);
  expect(outputs[5].json.accounts).toMatchObject([{ hasApiKey: true }, { apiKeyEnv: "TEAM_KEY" }, { model: "m" }]);
  expect(readAccounts().map(({ apiKey }) => apiKey)).toEqual([KEY, undefined, undefined]);
});

test.each([
  ["agents add", /--provider/],
  ["agents add --provider openai-api --label a --apiKey -", /The key is empty/],
  [`agents add --provider openai-api --label a ${KEY}`, /too many arguments/],
  [`agents add --provider openai-api --label a --key=${KEY}`, /unknown option/],
  [`agents add --provider ${KEY} --label a`, /one of/],
  ["agents remove nobody", /no account "nobody"/],
  ["agents unblock nobody", /no account or seat "nobody"/],
])("`%s` is wrong usage", async (line, cause) => {
  const { code, json, stdout, stderr } = await run(`${line} --json`);
  expect([code, json.error.message]).toEqual([4, expect.stringMatching(cause)]);
  expect(stdout + stderr).not.toContain(KEY);
});

test("the project's agents.ts follows the accounts until it is edited, and then the user is told", async () => {
  const cwd = scratch({ "src/a": "" });
  const path = join(cwd, ".smithers", "agents.ts");
  expect((await run("init", { cwd })).stdout).toContain("Next: smithers agents add");
  const added = await run("agents add --provider codex --label one", { cwd: join(cwd, "src") });
  expect(added.stdout).toContain("Updated ../.smithers/agents.ts.");
  appendFileSync(path, "// mine\n");
  const second = await run("agents add --provider codex --label two", { cwd });
  expect(second.stdout).toContain('has been edited, so it was left alone. Add accountAgent("two") to it.');
  expect((await run("init --json", { cwd })).json).toMatchObject({ agentsFile: { outcome: "kept" } });
  expect(readFileSync(path, "utf8")).toMatch(/^(?!.*"two").*"one".*mine/s);
});

test("the command that `why` prints lifts the block on a seat that is no account", async () => {
  const cwd = scratch({
    "w.tsx": `import { createSmithers } from "smithers-orchestrator";
      import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
      import { z } from "zod";
      const { Workflow, Task, smithers, outputs } = createSmithers({ output: z.object({}) });
      const agent = scriptedAgent(process.env.LIFTED ? {} : quotaWall({ inMs: 3_600_000 }), { id: "my seat" });
      export default smithers(() => <Workflow name="w"><Task id="t" output={outputs.output} agent={agent}>Go.</Task></Workflow>);`,
  });
  await run("up w.tsx --run-id r --no-wait", { cwd });
  const { unblocker } = (await run("why r --json")).json.blockers.find(({ rungs }) => rungs).rungs[0];
  const pasted = execFileSync("sh", ["-c", unblocker.replace("smithers", shellCommand("node", CLI))]);
  expect(String(pasted)).toBe("Lifted 1 block on my seat.\n");
  expect((await run("up --resume r --no-wait", { env: { LIFTED: "1" } })).code).toBe(0);
});

test("capabilities lists each harness", async () => {
  const { agents } = (await run("agents capabilities --json")).json;
  expect(agents[1]).toMatchObject({ engine: "codex", className: "CodexAgent", capabilities: { mcp: "inline-config" } });
  expect((await run("agents capabilities")).stdout).toMatch(/^codex +enforced +enforced +enforced$/m);
});

test("with no CLI and no account, the doctor says how to start", async () => {
  expect((await run("agents doctor")).stdout).toMatch(/no account. Start with: smithers agents add\n$/);
  await run(`agents add --provider anthropic-api --label team --api-key ${KEY}`);
  expect((await run("agents doctor")).stdout).toMatch(/No problems.\n$/);
});

test("the doctor exits with 1 until its fix has been run", async () => {
  onPath({ codex: fakeCodex() });
  await run("agents add --provider codex --label work");
  const { code, stdout } = await run("agents doctor");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^codex +error +0\.177\.3 +work: logged out$/m)]);
  execFileSync("sh", ["-c", /Log in with `(.*)`/.exec(stdout)[1]]);
  expect(await run("agents doctor --json")).toMatchObject({ code: 0, json: { ok: true } });
});

test("a label from a hand-edited file cannot write to the terminal", async () => {
  saveAccounts([{ label: "a\u001b[2J\u0007", provider: "future\u001b]0;x\u0007", model: "m\u009b" }]);
  for (const line of ["agents list", "agents doctor", "usage", "init"]) {
    const { stdout } = await run(line);
    expect(stdout).toMatch(/\ba\b/);
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }
});

describe.skipIf(!existsSync(join(process.env.PATH, "tmux")))("in a terminal (needs tmux), agents add", () => {
  /** Types the keys of each step once its text is on the screen. Returns the last screen. */
  async function converse(flags, ...steps) {
    const socket = join(scratch(), "tmux");
    const tmux = (...args) => execFileSync("tmux", ["-S", socket, ...args], { cwd: process.env.HOME }).toString();
    const command = `${shellCommand("node", CLI)} agents add ${flags}; echo "exit $?"; cat`;
    tmux("new-session", "-d", "-x", "200", "-y", "60", "sh", "-c", command);
    onTestFinished(() => void tmux("kill-server"));
    const screen = () => tmux("capture-pane", "-p");
    for (const [text, ...keys] of steps) {
      await eventually(() => screen().includes(text));
      for (const key of keys) tmux("send-keys", key);
    }
    return eventually(() => /^exit \d/m.test(screen()) && screen());
  }

  test("runs the vendor's login in the new directory", async () => {
    onPath({ codex: fakeCodex() });
    const screen = await converse("", ["What kind", "Down", "Enter"], ["A label", "Enter"], ["Log in now", "Enter"]);
    expect(screen).toMatch(/Logged in\..*Added codex-1 \(codex\).*exit 0/s);
    expect(existsSync(join(process.env.SMITHERS_HOME, "accounts", "codex-1", "auth.json"))).toBe(true);
  });

  test("asks again for a label that is taken, and hides the key", async () => {
    saveAccounts([{ label: "work", provider: "codex" }]);
    const screen = await converse(
      "--provider openai-api",
      ["A label", "work", "Enter"],
      ["is taken", "2", "Enter"],
      ["Its key", "Enter"],
      ["The key", KEY, "Enter"],
    );
    expect(screen).not.toContain("made-up");
    expect(readAccounts()[1]).toMatchObject({ label: "work2", apiKey: KEY });
  });

  test("saves nothing after Ctrl-C", async () => {
    expect(await converse("--provider codex", ["A label", "C-c"])).toContain("exit 130");
    expect(existsSync(accountsPath())).toBe(false);
  });
});
