import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { smithers } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { scratchHome, useVendors } from "./support/live.ts";
import { claudeLogin, codexLogin, codexSettings } from "./support/logins.ts";
import { isWanted, lacksNode, VENDORS } from "./support/vendors.mjs";

const vendors = Object.keys(VENDORS).filter((vendor) => isWanted(vendor) && !lacksNode(vendor));
useVendors(...vendors);

const add = (provider, label, configDir) =>
  smithers(["agents", "add", "--provider", provider, "--label", label, "--configDir", configDir], { cwd: scratch() });

/** The part of ChatGPT's backend that Codex asks for its limits. */
async function backend(plan) {
  const asked = [];
  const server = createServer(({ url, headers }, response) => {
    const body = { "/backend-api/wham/usage": plan, "/backend-api/wham/accounts/check": { accounts: [] } }[url];
    if (body === plan) asked.push(headers.authorization);
    response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, asked };
}

test("usage --fresh reads the real Codex, blocks it when it is full and unblocks it when it is free", async () => {
  const reset_at = Math.floor(Date.now() / 1000) + 7_200;
  const window = (used_percent, hours) => ({
    used_percent,
    limit_window_seconds: hours * 3_600,
    reset_after_seconds: 7_200,
    reset_at,
  });
  const limits = (used) => ({
    allowed: used < 100,
    limit_reached: used >= 100,
    primary_window: window(used, 5),
    secondary_window: window(40, 168),
  });
  const plan = { plan_type: "plus", rate_limit: limits(100) };
  const { url, asked } = await backend(plan);
  await add("codex", "work", scratchHome({ ...codexLogin("made-up-seat-token"), ...codexSettings(url) }));
  const report = async () => (await smithers(["usage", "--fresh", "--json"])).json.reports[0];

  const resetsAt = new Date(reset_at * 1000).toISOString();
  expect(await report()).toMatchObject({
    source: "oauth",
    planType: "plus",
    windows: [
      { label: "5 hours", usedPercent: 100, resetsAt },
      { label: "7 days", usedPercent: 40 },
    ],
    blocks: [{ until: resetsAt }],
  });
  plan.rate_limit = limits(25);
  expect(await report()).toMatchObject({ windows: [{ usedPercent: 25 }, { usedPercent: 40 }], blocks: [] });
  expect(new Set(asked)).toEqual(new Set(["Bearer made-up-seat-token"]));
});

test("the real Claude Code names its plan, and offline its usage is unknown", async () => {
  await add("claude-code", "work", scratch(claudeLogin("made-up-seat-token")));
  const { reports } = (await smithers(["usage", "--fresh", "--json"])).json;
  expect(reports[0]).toMatchObject({ planType: "max", windows: [], error: expect.stringContaining("no figures") });
});

test("the doctor finds every flag in the real CLIs' help, and tells a login from none", {
  timeout: 300_000,
}, async () => {
  await add("claude-code", "claude-in", scratch(claudeLogin("made-up-seat-token")));
  await add("claude-code", "claude-out", scratch());
  await add("codex", "codex-in", scratchHome(codexLogin("made-up-seat-token")));
  await add("codex", "codex-out", scratchHome());
  const { agents } = (await smithers(["agents", "doctor", "--json"])).json;
  const errors = agents.flatMap(({ findings }) => findings.filter(({ severity }) => severity === "error"));
  expect(errors).toMatchObject([
    { check: "login", account: "claude-out" },
    { check: "login", account: "codex-out" },
  ]);
  const versions = agents.flatMap(({ version }) => version ?? []);
  expect(versions.sort()).toEqual(vendors.map((vendor) => VENDORS[vendor].version).sort());
  const loggedIn = agents.flatMap(({ logins }) => logins.filter(({ state }) => state === "logged-in"));
  expect(loggedIn.map(({ account }) => account)).toEqual(["claude-in", "codex-in"]);
});
