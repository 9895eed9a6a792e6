import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { describe, expect } from "vitest";
import { smithers } from "../support/cli.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { sessionSuite } from "../support/session-suite.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/runtime-mini", import.meta.url));

describe("the built-in agent", () => {
  sessionSuite(async (server) => {
    const account = ["--provider", "openai-compatible", "--label", "local", "--model", "local"];
    const added = await smithers(["agents", "add", ...account, "--baseUrl", `${server.url}/v1`], { cwd: scratch() });
    expect(added.code, added.stderr).toBe(0);
    return { label: "built-in", agent: "new s.CodingAgent()" };
  });
});

describe("the example runtime, installed as a package", () => {
  sessionSuite((server, cwd) => {
    writeFiles(cwd, { "package.json": "{}" });
    // With --install-links it is packed and copied, as from a registry.
    execFileSync(
      "npm",
      ["install", "--offline", "--install-links", "--no-audit", "--no-fund", "--no-update-notifier", EXAMPLE],
      { cwd },
    );
    const env = { MINI_BASE_URL: `${server.url}/v1`, MINI_MODEL: "local" };
    return { label: "mini", env, agent: 's.runtimeAgent(await s.findRuntime("mini"))' };
  });
});
