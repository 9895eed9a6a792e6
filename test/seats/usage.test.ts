import { readFileSync } from "node:fs";
import { join } from "node:path";
import { accountAgent } from "smithers-orchestrator";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
import { describe, expect, test } from "vitest";
import { addAccount, seatOf } from "../../src/seats/manage-accounts.ts";
import { readUsage, unblock } from "../../src/seats/usage.ts";
import { modelServer } from "../support/model-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { CODEX_APP_SERVER, HOUR, KEY, MINUTE, onPath, openLedger, runTasks, setCodexLimits } from "./support.ts";

const fresh = (options = {}) => readUsage(openLedger(), { fresh: true, ...options });
const known = () => readUsage(openLedger());

describe("a Codex subscription", () => {
  async function codexSeat() {
    onPath({ codex: CODEX_APP_SERVER });
    const account = await addAccount({ provider: "codex", label: "work" });
    return { ...account, calls: () => readFileSync(join(account.configDir, "calls"), "utf8") };
  }

  test("is unknown until it is asked, and the answer is kept", async () => {
    const { configDir, calls } = await codexSeat();
    const resetsAt = setCodexLimits(configDir, 25);
    expect(await known()).toMatchObject([{ accountLabel: "work", source: "none", windows: [], fetchedAt: undefined }]);
    const windows = [{ id: "primary", label: "5 hours", unit: "percent", usedPercent: 25, resetsAt }];
    expect(await fresh()).toMatchObject([{ source: "oauth", authMode: "subscription", planType: "plus", windows }]);
    expect(await known()).toMatchObject([{ source: "local", stale: false, windows, blocks: [] }]);
    expect(calls()).toBe("app-server\n");
  });

  test("seen to be full gets no task, and seen to be free is unblocked", async () => {
    const { configDir, calls } = await codexSeat();
    const until = setCodexLimits(configDir, 100);
    expect(await fresh()).toMatchObject([{ blocks: [{ until }] }]);
    expect(await runTasks(accountAgent("work"))).toMatchObject({ status: "waiting-quota", resumesAt: until });
    expect(calls()).toBe("app-server\n");
    setCodexLimits(configDir, 3);
    expect(await fresh()).toMatchObject([{ blocks: [], windows: [{ usedPercent: 3 }] }]);
  });

  test.each([
    ["full but on credits", 100, { credits: { hasCredits: true } }, 0],
    ["at its spending limit", 10, { spendControlReached: true }, 1],
  ])("that is %s", async (_, used, more, blocks) => {
    setCodexLimits((await codexSeat()).configDir, used, more);
    expect((await fresh())[0].blocks).toHaveLength(blocks);
  });

  test("with two labels is asked once", async () => {
    const { configDir, calls } = await codexSeat();
    await addAccount({ provider: "codex", label: "again", configDir });
    setCodexLimits(configDir, 25);
    expect(await fresh()).toMatchObject(Array(2).fill({ windows: [{ usedPercent: 25 }] }));
    expect(calls()).toBe("app-server\n");
  });

  test("that does not answer keeps its figures and its block", async () => {
    const { configDir } = await codexSeat();
    setCodexLimits(configDir, 100);
    await fresh();
    writeFiles(configDir, { "limits.json": "" });
    expect(await fresh({ timeoutMs: 300 })).toMatchObject([
      { error: "No answer came within 0.3 s.", source: "local", windows: [{ usedPercent: 100 }], blocks: [{}] },
    ]);
  });

  test("that is the CLI's usual login is shown with no account", async () => {
    onPath({ codex: `CODEX_HOME="$HOME/.codex"${CODEX_APP_SERVER}` });
    expect(await known()).toEqual([]);
    setCodexLimits(join(process.env.HOME, ".codex"), 60);
    expect(await fresh()).toMatchObject([{ accountLabel: "codex", isAccount: false, windows: [{ usedPercent: 60 }] }]);
  });
});

describe("a Claude subscription", () => {
  async function claudeSeat(response, state = {}) {
    onPath({ claude: 'read -r line; cat "$CLAUDE_CONFIG_DIR/reply"; echo; cat > /dev/null' });
    const account = await addAccount({ provider: "claude-code", label: "work" });
    const reply = JSON.stringify({ type: "control_response", response: { subtype: "success", response } });
    writeFiles(account.configDir, { reply, ".claude.json": JSON.stringify(state) });
    return seatOf(account);
  }
  const used = (utilization) => ({ utilization, resets_at: new Date(Date.now() + HOUR).toISOString() });

  test("whose Opus week is spent is blocked for Opus alone", async () => {
    const rate_limits = { five_hour: used(12), seven_day: null, seven_day_opus: used(100) };
    await claudeSeat({ subscription_type: "max", rate_limits });
    const [{ windows, blocks, planType }] = await fresh();
    expect(windows.map(({ label, usedPercent }) => `${label}: ${usedPercent}`)).toEqual([
      "5 hours: 12",
      "7 days, opus: 100",
    ]);
    expect([planType, blocks]).toMatchObject(["max", [{ model: "opus" }]]);
    const parked = await runTasks(accountAgent("work", { model: "claude-opus-5" }));
    expect(parked.status).toBe("waiting-quota");
  });

  test("that answers from its cache shows that age, and lifts no newer block", async () => {
    const fetchedAtMs = Date.now() - 20 * MINUTE;
    const seat = await claudeSeat(
      { rate_limits: { five_hour: used(12) } },
      { cachedUsageUtilization: { fetchedAtMs } },
    );
    openLedger().block(seat, { kind: "quota", message: "Out.", resetAt: Date.now() + HOUR }, Date.now());
    expect(await fresh()).toMatchObject([
      { fetchedAt: new Date(fetchedAtMs).toISOString(), stale: true, blocks: [{}] },
    ]);
  });

  test("that is offline is unknown, not 0%", async () => {
    await claudeSeat({ subscription_type: "max", rate_limits_available: true, rate_limits: null });
    expect(await fresh()).toMatchObject([{ windows: [], error: expect.stringContaining("gave no figures") }]);
  });
});

describe("a key", () => {
  async function keySeat(script, provider = "openai-api") {
    const server = await modelServer(script);
    await addAccount({ provider, label: "key", apiKey: KEY, baseUrl: `${server.url}/v1` });
    return server;
  }

  test.each([
    ["openai-api", { "x-ratelimit-limit-requests": "200", "x-ratelimit-remaining-requests": "150" }],
    ["anthropic-api", { "anthropic-ratelimit-requests-limit": "200", "anthropic-ratelimit-requests-remaining": "150" }],
  ])("of %s is read from the headers of one small request", async (provider, headers) => {
    await keySeat([{ text: "O", truncated: true, headers }], provider);
    expect(await fresh()).toMatchObject([
      { source: "headers", authMode: "api-key", error: undefined, windows: [{ label: "requests", usedPercent: 25 }] },
    ]);
  });

  test("is blocked at a wall, and unblocked when it answers again", async () => {
    await keySeat([{ fail: "rate-limit", inMs: 50_000 }, "OK"]);
    expect((await fresh())[0].blocks).toHaveLength(1);
    expect((await fresh())[0].blocks).toHaveLength(0);
  });

  test("that is refused is reported without being quoted", async () => {
    await keySeat({ fail: "auth", message: `Incorrect API key provided: ${KEY}` });
    expect(await fresh()).toMatchObject([{ blocks: [], error: expect.stringContaining("provided: [redacted]") }]);
  });

  test("of Gemini is not charged for a request that would tell nothing", async () => {
    await keySeat([], "gemini-api");
    expect(await fresh()).toMatchObject([{ source: "none", windows: [], error: undefined }]);
  });
});

test("each figure has its age, and one whose window has reset is unknown", async () => {
  const seat = seatOf(await addAccount({ provider: "gemini", label: "work" }));
  const now = Date.now();
  openLedger().observe(seat, [{ id: "day", label: "day", usedPercent: 80, resetsAt: now - HOUR }], now - 2 * HOUR);
  openLedger().observe(seat, [{ id: "week", label: "week", usedPercent: 40, resetsAt: now + HOUR }], now);
  const [{ windows, stale }] = await known();
  expect(windows.map(({ usedPercent, seenAt }) => [usedPercent, now - Date.parse(seenAt)])).toEqual([
    [undefined, 2 * HOUR],
    [40, 0],
  ]);
  expect(stale).toBe(true);
});

test("an account that cannot be asked says why, and does not hide the others", async () => {
  await addAccount({ provider: "codex", label: "no-binary" });
  await addAccount({ provider: "openai-api", label: "no-key", apiKeyEnv: "TEAM_KEY" });
  const errors = (await fresh()).map(({ error }) => error);
  expect(errors).toEqual([expect.stringContaining("not found on PATH"), expect.stringContaining("TEAM_KEY")]);
});

test("an account whose key this process lacks is still one seat, with its block", async () => {
  const account = await addAccount({ provider: "openai-api", label: "team", apiKeyEnv: "TEAM_KEY" });
  process.env.TEAM_KEY = KEY;
  const seat = seatOf(account);
  delete process.env.TEAM_KEY;
  openLedger().block(seat, { kind: "quota", message: "Out." }, Date.now());
  expect(await known()).toMatchObject([{ accountLabel: "team", isAccount: true, blocks: [{ reason: "Out." }] }]);
});

describe("unblock", () => {
  test("lifts the block on an account's seat, whichever label met the wall", async () => {
    const seat = seatOf(await addAccount({ provider: "codex", label: "work" }));
    openLedger().block({ ...seat, label: "other" }, { kind: "quota", message: "Out." }, Date.now());
    expect(await unblock(openLedger(), "Work")).toMatchObject([{ reason: "Out." }]);
    expect(await known()).toMatchObject([{ blocks: [] }]);
  });

  test.each(["mine", undefined])("takes the name of a seat that is no account (id: %s)", async (id) => {
    const agent = scriptedAgent([quotaWall({ inMs: HOUR }), { ok: true }], { id });
    const { runId } = await runTasks(agent);
    const [{ accountLabel }] = await known();
    expect(accountLabel).toBe(id ?? "t0#1");
    await expect(unblock(openLedger(), "typo")).rejects.toThrow(`The seats are: ${accountLabel}.`);
    await unblock(openLedger(), accountLabel);
    expect(await runTasks(agent, 1, { resume: runId })).toMatchObject({ status: "finished" });
  });

  test("takes the name that a waiting task has for a seat that met its wall under another", async () => {
    const named = (label) => ({ ...scriptedAgent(quotaWall({ inMs: HOUR })), seat: () => ({ id: "one", label }) });
    for (const label of ["first", "second", "third"]) await runTasks(named(label));
    expect(await unblock(openLedger(), "second")).toHaveLength(1);
  });

  test("reaches a CLI's usual login by the CLI's name, even if an account has that label", async () => {
    onPath({ codex: `CODEX_HOME="\${CODEX_HOME:-$HOME/.codex}"${CODEX_APP_SERVER}` });
    setCodexLimits(join(process.env.HOME, ".codex"), 100);
    setCodexLimits((await addAccount({ provider: "codex", label: "codex" })).configDir, 10);
    await fresh();
    expect(await unblock(openLedger(), "codex")).toHaveLength(1);
  });
});
