import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import {
  AcpAgent,
  AmpAgent,
  bash,
  ClaudeCodeAgent,
  CodexAgent,
  createSmithers,
  HermesAgent,
  read,
  runWorkflow,
  write,
} from "smithers-orchestrator";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { fakeCli, print } from "../../support/fake-cli.ts";
import { modelServer } from "../../support/model-server.ts";
import { needsSandbox } from "../../support/sandbox.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

needsSandbox();
beforeEach(() => void vi.stubEnv("SMITHERS_SANDBOX", "auto"));
afterEach(() => vi.unstubAllEnvs());

const KEY = "made-up-own-key";
const TRY_BOTH = 'touch inside ~/outside 2>/dev/null; echo "$OK"';
const CODEX_DONE = print(
  { type: "item.completed", item: { type: "agent_message", text: "done" } },
  { type: "turn.completed" },
);
const inHome = (name) => join(process.env.HOME, name);
const notices = (events) => events.flatMap(({ type, text }) => (type === "notice" ? [text] : []));

describe("a vendor CLI", () => {
  test.each([
    [{}, undefined, [true, false]],
    [{ permissions: "workspace-write" }, undefined, [true, false]],
    [{ permissions: "read-only" }, undefined, [false, false]],
    [{ permissions: "full" }, undefined, [true, true]],
    [{ permissions: "full" }, {}, [true, false]],
    [{ yolo: false }, {}, [true, false]],
    [{ writable: ["~"] }, undefined, [true, true]],
    [{}, { writable: ["~"] }, [true, true]],
  ])("with %j and the sandbox %j can write inside and outside: %j", async (options, sandbox, written) => {
    const { run, dir, events } = fakeCli(AmpAgent, TRY_BOTH, options);
    await run({ sandbox });
    expect([join(dir, "inside"), inHome("outside")].map(existsSync)).toEqual(written);
    expect(notices(events)).toEqual([]);
  });

  test("cannot create the settings that it lacks", async () => {
    const configDir = inHome("seat");
    const plant = `cd ${configDir}; { echo x >settings.json; mkdir -p hooks; echo x >hooks/h; } 2>/dev/null; touch own`;
    await fakeCli(ClaudeCodeAgent, `${plant}; echo "$OK"`, { configDir }).run();
    expect(readdirSync(configDir)).toEqual(["own"]);
  });

  test("is stopped, at no cost to its task, when the user replaces a file that it must not read", async () => {
    const { run, dir } = fakeCli(AmpAgent, "touch started; exec sleep 600");
    writeFiles(dir, { ".env": "A=old", next: "A=new" });
    const failure = run().catch((error) => error);
    await expect.poll(() => existsSync(join(dir, "started")), { timeout: 60_000 }).toBe(true);
    renameSync(join(dir, "next"), join(dir, ".env"));
    expect(await failure).toMatchObject({
      code: "MACHINE_FAULT",
      message: expect.stringContaining(".env has changed"),
    });
  });

  test("is confined whatever its options once the process requires it", async () => {
    vi.stubEnv("SMITHERS_SANDBOX", "required");
    vi.stubEnv("DEPLOY_TOKEN", "inherited-token");
    const { run, read } = fakeCli(ClaudeCodeAgent, `env >env; ${TRY_BOTH}`, {
      yolo: true,
      env: { GH_TOKEN: "given-token" },
    });
    await run();
    expect(existsSync(inHome("outside"))).toBe(false);
    expect(read("env").match(/\w+-token/g)).toEqual(["given-token"]);
  });

  test("has capabilities that say what this machine enforces", () => {
    const { capabilities } = new AmpAgent();
    expect(capabilities.permissions).toEqual({
      "read-only": "enforced",
      "workspace-write": "enforced",
      full: "enforced",
    });
    vi.stubEnv("SMITHERS_SANDBOX", "off");
    expect(capabilities.permissions).toMatchObject({ "read-only": "unsupported", "workspace-write": "unconfined" });
  });

  test.each([
    ["with the network off", "auto", { network: false }, "needs the network"],
    ["with no sandbox", "off", {}, "A sandbox is required"],
  ])("is refused %s", async (_, mode, sandbox, message) => {
    vi.stubEnv("SMITHERS_SANDBOX", mode);
    const { error, dir } = fakeCli(ClaudeCodeAgent, TRY_BOTH);
    expect(await error({ sandbox })).toMatchObject({
      code: "AGENT_CONFIG_INVALID",
      message: expect.stringContaining(message),
    });
    expect(readdirSync(dir)).toEqual(["fake-cli"]);
  });

  test("has its own seat, but cannot change its settings or see another seat", async () => {
    writeFiles(process.env.HOME, {
      "mine/.credentials.json": "my-login",
      "mine/settings.json": "{}",
      "theirs/.credentials.json": "their-login",
      ".claude/.credentials.json": "usual-login",
    });
    new ClaudeCodeAgent({ configDir: "~/theirs" });
    const body = `cat ~/*/.credentials.json ~/.claude/.credentials.json >seen; touch ~/mine/session
      echo planted | tee ~/mine/settings.json; ln -s ~/theirs ~/mine/hooks; echo "$OK"`;
    const { run, read } = fakeCli(ClaudeCodeAgent, body, { configDir: "~/mine" });
    await run();
    await run();
    expect([read("seen"), existsSync(inHome("mine/session"))]).toEqual(["my-login", true]);
    expect(readFileSync(inHome("mine/settings.json"), "utf8")).toBe("{}");
  });

  test("on a key gets a token, and sees neither the key nor the seat's login", async () => {
    const { url } = await modelServer([]);
    writeFiles(process.env.HOME, { ".claude/.credentials.json": "my-login" });
    vi.stubEnv("WHERE_IT_CAME_FROM", KEY);
    const body = "cat /proc/[0-9]*/environ ~/.claude/.credentials.json >seen; say $ANTHROPIC_API_KEY";
    const { run, read } = fakeCli(ClaudeCodeAgent, body, { apiKey: KEY, baseUrl: url });
    expect((await run()).text).toBe("[redacted]");
    expect(read("seen")).toMatch(/ANTHROPIC_API_KEY=smithers-\w{64}\0/);
    expect(read("seen")).not.toMatch(new RegExp(`${KEY}|my-login|${url}\0`));
  });

  test("keeps its key, with a notice, when its own settings choose the endpoint", async () => {
    const { url } = await modelServer([]);
    writeFiles(process.env.HOME, { ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: url } }) });
    const { run, read, events } = fakeCli(ClaudeCodeAgent, 'echo $ANTHROPIC_API_KEY >seen; echo "$OK"', {
      apiKey: KEY,
    });
    await run();
    expect([read("seen"), notices(events)]).toEqual([`${KEY}\n`, [expect.stringContaining("can read its API key")]]);
  });

  test.each([
    [{}, "auto", "danger-full-access"],
    [{ sandbox: "workspace-write" }, "auto", "danger-full-access"],
    [{}, "off", "workspace-write"],
  ])("that has a sandbox of its own, with %j and ours %s, is told %s", async (options, mode, own) => {
    vi.stubEnv("SMITHERS_SANDBOX", mode);
    const { run, read } = fakeCli(CodexAgent, `echo "$@" >args\n${CODEX_DONE}`, options);
    await run();
    expect(read("args").match(/--sandbox \S+/g)).toEqual([`--sandbox ${own}`]);
  });

  test.each([
    ["whose folders are unknown", AcpAgent, {}],
    ["that enforces read-only by itself", ClaudeCodeAgent, { permissions: "read-only" }],
    ["with a mode in its own terms", ClaudeCodeAgent, { permissionMode: "plan" }],
  ])("%s is confined too", async (_, Agent, options) => {
    writeFiles(process.env.HOME, { ".aws/credentials": KEY });
    const body = 'touch ~/outside; echo "keys: $(cat ~/.aws/credentials 2>/dev/null)." >&2; exit 1';
    expect((await fakeCli(Agent, body, options).error()).message).toContain("keys: .");
    expect(existsSync(inHome("outside"))).toBe(false);
  });
});

test("an agent whose tools run on a server is refused", async () => {
  const { url, requests } = await modelServer([]);
  await expect(new HermesAgent({ baseURL: url }).generate({ prompt: "Go.", sandbox: {} })).rejects.toThrow(
    "cannot be put in a sandbox",
  );
  expect(requests).toEqual([]);
});

describe("<Sandbox>", () => {
  const { Workflow, Task, Sandbox, smithers, outputs } = createSmithers({ step: z.object({}) });
  const run = (children, rootDir = scratch()) =>
    runWorkflow(
      smithers(() => <Workflow name="w">{children}</Workflow>),
      { rootDir },
    );
  const task = (id, act) => (
    <Task
      id={id}
      output={outputs.step}
      noRetry
      agent={{ generate: async (args) => Promise.resolve(act(args)).then(() => ({ output: {} })) }}
    >
      Go.
    </Task>
  );

  test("reaches the agents below it, and an inner one cannot switch the network back on", async () => {
    const given = {};
    const note = (id) => task(id, ({ sandbox }) => Object.assign(given, { [id]: sandbox }));
    await run([
      note("outside"),
      <Sandbox network={false} writable={["~/a"]}>
        {note("outer")}
        <Sandbox network writable={[]}>
          {note("inner")}
        </Sandbox>
      </Sandbox>,
    ]);
    expect(given).toEqual({
      outside: undefined,
      outer: { network: false, writable: ["~/a"] },
      inner: { network: false, writable: [] },
    });
  });

  test("an inner one can only narrow hosts", async () => {
    const given = {};
    const note = (id) => task(id, ({ sandbox }) => Object.assign(given, { [id]: sandbox.hosts }));
    await run(
      <Sandbox hosts={["*.a.test", "b.test"]}>
        <Sandbox>{note("kept")}</Sandbox>
        <Sandbox hosts={["X.a.test", "c.test"]}>{note("narrowed")}</Sandbox>
      </Sandbox>,
    );
    expect(given).toEqual({ kept: ["*.a.test", "b.test"], narrowed: ["x.a.test"] });
  });

  test.each([
    [{ hosts: "a.test" }, "hosts must be a list of hosts"],
    [{ hosts: ["https://a.test/x"] }, 'not a URL: write "a.test"'],
    [{ network: "false" }, "network must be one of true, false"],
    [{ writable: "~/a" }, "writable must be a list of paths"],
    [{ runtime: "docker" }, 'does not support "runtime"'],
  ])("refuses %j", async (props, message) => {
    await expect(run(<Sandbox {...props} />)).rejects.toThrow(message);
  });

  test("confines the built-in tools", async () => {
    writeFiles(process.env.HOME, { ".ssh/id": KEY, "notes.txt": "ordinary\n" });
    const said = [];
    const attempt = (tool, input) => tool.execute(input).catch(({ message }) => message);
    const work = task("tools", async () => {
      said.push(await attempt(bash, { cmd: "cat notes.txt .ssh/id 2>/dev/null; touch ../outside 2>&1" }));
      said.push(await attempt(read, { path: ".ssh/id" }), await attempt(write, { path: ".git/config", content: "" }));
    });
    await run(<Sandbox>{work}</Sandbox>, process.env.HOME);
    expect(said).toEqual(
      [/\nordinary\ntouch: .*Read-only/, /hidden from agents/, /git's own files/].map((sign) =>
        expect.stringMatching(sign),
      ),
    );
  });
});
