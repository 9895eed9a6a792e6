import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { addAccount } from "../../src/seats/manage-accounts.ts";
import { CLI, smithers } from "../support/cli.ts";
import { modelServer } from "../support/model-server.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const env = { npm_config_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" };
const exec = (cwd, program, ...args) => execFileSync(program, args, { cwd, env: { ...process.env, ...env } });

/** A release of Smithers. Its command is this build's, but 2.0.0 no longer loads a file that says OLD_WAY. */
const release = (version) => ({
  "package.json": JSON.stringify({ name: "smithers-orchestrator", version, bin: { smithers: "cli.mjs" } }),
  "cli.mjs": `import { readFileSync } from "node:fs";
    if (${version === "2.0.0"} && readFileSync(process.argv[3], "utf8").includes("OLD_WAY")) throw new Error("OLD_WAY is gone.");
    await import(${JSON.stringify(pathToFileURL(CLI))});`,
});

const workflow = (input, note = "") => `import { createSmithers } from "smithers-orchestrator"; // ${note}
import { z } from "zod";
const { Workflow, smithers } = createSmithers({ input: z.object({ ${input} }) });
export default smithers(() => <Workflow name="w" />);`;

/** Each agent keeps its prompt in a file of its name, and then does what it is given. */
const agentsFile = (cheap, smart) => `import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { quotaWall, scriptedAgent } from "smithers-orchestrator/testing";
const mend = () => fs.writeFileSync("a.tsx", fs.readFileSync("a.tsx", "utf8").replace("OLD" + "_WAY", "NEW_WAY"));
const agent = (id, act) => scriptedAgent(({ prompt }) => {
  fs.writeFileSync(id, prompt);
  return act() ?? { summary: id + " is done." };
}, { id });
export const agents = { cheapFast: [agent("cheap", () => { ${cheap} })], smart: agent("smart", () => { ${smart} }) };`;

/** A project that has 1.0.0 from a git repository, in which 2.0.0 has come out since. */
function project(cheap, smart = "") {
  const source = scratch();
  const publish = (version) => {
    writeFiles(source, release(version));
    exec(source, "sh", "-c", `git add . && git commit -qm release && git tag v${version}`);
  };
  const cwd = scratch({
    "package.json": "{}",
    "a.tsx": workflow("", "OLD_WAY"),
    "flows/needs-input.tsx": workflow("bug: z.string()"),
    ".smithers/agents.ts": agentsFile(cheap, smart),
  });
  exec(source, "git", "init", "-q", "-b", "main");
  publish("1.0.0");
  exec(cwd, "npm", "install", `git+file://${source}`);
  publish("2.0.0");
  return {
    cwd,
    upgrade: (...flags) => smithers(["upgrade", "--json", ...flags], { cwd: join(cwd, "flows"), env }),
    read: (name) => existsSync(join(cwd, name)) && readFileSync(join(cwd, name), "utf8"),
  };
}

test("a cheap agent that gets the workflows to load is the only one engaged", async () => {
  const { upgrade, read } = project("mend()");
  const { code, json } = await upgrade();
  const workflows = ["a.tsx", "flows/needs-input.tsx"];
  expect([code, json.output]).toEqual([0, { from: "1.0.0", to: "2.0.0", summary: "cheap is done.", workflows }]);
  expect(read("cheap")).toMatch(/- a\.tsx: .*OLD_WAY is gone/s);
  expect(read("smart")).toBe(false);
});

test("a cheap agent's word counts for nothing, and the smart agent hears what the check found", async () => {
  const { upgrade, read } = project(
    'mend(); fs.appendFileSync("a.tsx", "\\n<<<")',
    'fs.writeFileSync("a.tsx", fs.readFileSync("a.tsx", "utf8").replace("<<<", ""))',
  );
  expect((await upgrade()).json.output).toMatchObject({ summary: "smart is done." });
  expect(read("smart")).toMatch(/- a\.tsx: .*Syntax error/);
});

test("neither going back to the old version nor deleting the workflow passes", async () => {
  const { upgrade, read } = project(
    `const source = JSON.parse(fs.readFileSync("package.json")).dependencies["smithers-orchestrator"];
     execFileSync("npm", ["install", source + "#v1.0.0"])`,
    'fs.rmSync("a.tsx")',
  );
  const { code, json } = await upgrade();
  expect(read("smart")).toContain("OLD_WAY is gone");
  expect([code, json.error.message]).toEqual([1, expect.stringMatching(/not done.*a\.tsx: It has been deleted/s)]);
});

test("an install that fails is the agent's to mend, and is then run again", async () => {
  const { cwd, upgrade, read } = project('mend(); fs.rmSync(".npmrc")');
  const next = scratch(release("2.0.0"));
  writeFiles(next, { "package.json": release("2.0.0")["package.json"].replace("{", '{"engines":{"node":"1"},') });
  writeFiles(cwd, { ".npmrc": "engine-strict=true" });
  expect((await upgrade("--to", next)).json.output).toMatchObject({ to: "2.0.0", summary: "cheap is done." });
  expect(read("cheap")).toMatch(/`npm install \S+` failed.*EBADENGINE/s);
});

test("it waits out a quota wall, and is resumed like any run", async () => {
  const { upgrade } = project("if (!process.env.LIFTED) return quotaWall({ inMs: 3_600_000 }); mend()");
  const { code, json } = await upgrade("--no-wait");
  expect([code, json.status]).toEqual([3, "waiting-quota"]);
  await smithers(["agents", "unblock", "cheap"]);
  const resumed = await smithers(["up", "--resume", json.runId, "--json"], { env: { ...env, LIFTED: "1" } });
  expect(resumed.json).toMatchObject({ status: "finished", output: { to: "2.0.0" } });
});

test("a dry run, or having no agent, changes nothing; with a broken agents.ts the accounts do the work", async () => {
  const { cwd, upgrade, read } = project("mend()");
  const lockfile = read("package-lock.json");
  const plan = { from: "1.0.0", install: ["npm", "install", expect.stringContaining("@git+file://")] };
  expect((await upgrade("--dry-run")).json).toMatchObject({ ...plan, agents: { cheap: ["cheap"], smart: ["smart"] } });
  rmSync(join(cwd, ".smithers"), { recursive: true });
  expect(await upgrade()).toMatchObject({ code: 4, stderr: expect.stringContaining("There is no agent") });
  expect([read("package-lock.json"), read("cheap")]).toEqual([lockfile, false]);

  const server = await modelServer([
    { shell: "rm -r .smithers; sed -i s/OLD_WAY// a.tsx" },
    { json: { summary: "Done." } },
  ]);
  await addAccount({ provider: "openai-compatible", label: "local", baseUrl: `${server.url}/v1`, model: "m" });
  writeFiles(cwd, { ".smithers/agents.ts": "import { gone } from 'smithers-orchestrator'; gone();" });
  expect((await upgrade()).json.output).toMatchObject({ to: "2.0.0", summary: "Done." });
});
