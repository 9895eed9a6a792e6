import { execFile, spawnSync } from "node:child_process";
import { chownSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ClaudeCodeAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { useVendors } from "./support/live.ts";
import { claudeLogin } from "./support/logins.ts";
import { binFolderOf } from "./support/vendors.mjs";

useVendors("claude");

test.each([
  ["are harmless", { EDITOR: "vi" }, ["MEMO", "SKILL"]],
  ["hold a key", { ANTHROPIC_API_KEY: "stray-key" }, ["MEMO"]],
])("when the repository's settings %s, Claude still reads CLAUDE.md", async (_, env, loaded) => {
  const server = await modelServer("Done.");
  const rootDir = scratch({
    "CLAUDE.md": "THE-MEMO",
    ".claude/skills/mine/SKILL.md": "---\nname: mine\ndescription: THE-SKILL\n---\n",
    ".claude/settings.json": JSON.stringify({ env }),
    ".claude/settings.local.json": JSON.stringify({ env: { ANTHROPIC_AUTH_TOKEN: "stray-token" } }),
  });
  const configDir = scratch(claudeLogin("made-up-seat-token"));
  await new ClaudeCodeAgent({ configDir, baseUrl: server.url }).generate({ prompt: "Hello.", rootDir });
  const [{ body, credential }] = server.requests;
  expect(["MEMO", "SKILL"].filter((word) => JSON.stringify(body).includes(`THE-${word}`))).toEqual(loaded);
  expect(credential).toBe("made-up-seat-token");
});

const NOBODY = 65534;
const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : { uid: process.getuid(), gid: process.getgid() };

test.for([undefined, "full"])("an ordinary user can run a command with permissions: %s", async (permissions, t) => {
  const library = fileURLToPath(new URL("../../dist/index.js", import.meta.url));
  const binary = join(binFolderOf("claude"), "claude");
  const reach = spawnSync(
    "/bin/sh",
    ["-c", 'test -r "$1" -a -x "$2" -a -x "$3"', "sh", library, binary, process.execPath],
    user,
  );
  t.skip(reach.status !== 0, "the checkout or Node is in a folder that only root can read");

  const server = await modelServer([{ shell: "echo hello > out.txt" }, "Wrote it."]);
  const home = scratch();
  chownSync(home, user.uid, user.gid);
  const options = { binary, permissions, apiKey: "made-up-api-key", baseUrl: server.url };
  const program = `const { ClaudeCodeAgent } = await import(${JSON.stringify(library)});
    await new ClaudeCodeAgent(${JSON.stringify(options)}).generate({ prompt: "Write it." });`;
  const env = { HOME: home, PATH: "/usr/bin:/bin" };
  await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], { ...user, cwd: home, env });
  expect(readFileSync(join(home, "out.txt"), "utf8")).toBe("hello\n");
  expect(statSync(join(home, "out.txt")).uid).toBe(user.uid);
});
