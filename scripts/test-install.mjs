// Installs the committed tree as users do, from a tarball and from a git URL, and runs a workflow with each.
// Then runs `npm start` in a fresh clone, as an ordinary user if this is root.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const LARGEST_MB = 150;
const NOBODY = 65534;
const WORKFLOW = `import { createSmithers, Task } from "smithers-orchestrator";
import { scriptedAgent } from "smithers-orchestrator/testing";
import { z } from "zod";
const { Workflow, smithers, outputs } = createSmithers({ output: z.object({ ok: z.boolean() }) });
export default smithers(() => (
  <Workflow name="installed"><Task id="a" output={outputs.output} agent={scriptedAgent({ ok: true })}>Go.</Task></Workflow>
));`;

const dir = mkdtempSync(join(tmpdir(), "smithers-install-"));
process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
const run = (cwd, [command, ...args], options) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], ...options });
const npm = (cwd, ...args) => run(cwd, ["npm", "--loglevel=error", "--no-audit", "--no-fund", ...args]);
const bare = (home) => ({ PATH: process.env.PATH, HOME: home });

const clone = join(dir, "clone");
run(".", ["git", "clone", "--quiet", ".", clone]);
npm(clone, "run", "setup");
const [{ filename }] = JSON.parse(npm(clone, "pack", "--json"));

for (const [name, spec] of Object.entries({ tarball: join(clone, filename), git: `git+file://${clone}` })) {
  const project = join(dir, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  writeFileSync(join(project, "flow.tsx"), WORKFLOW);
  npm(project, "install", spec);
  const result = run(project, ["node_modules/.bin/smithers", "up", "flow.tsx", "--json"], { env: bare(project) });
  assert.deepEqual(JSON.parse(result).output, { ok: true });
  const megabytes = Math.round((Number.parseInt(run(project, ["du", "-sk", "node_modules"]), 10) * 1024) / 1e6);
  assert.ok(megabytes < LARGEST_MB, `The install from ${name} takes ${megabytes} MB.`);
  console.log(`Installed from ${name}: ${megabytes} MB.`);
}

const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
chmodSync(dir, 0o755);
if (user.uid) run(dir, ["chown", "-R", `${NOBODY}:${NOBODY}`, clone]);
assert.match(run(clone, ["npm", "start"], { ...user, env: bare(clone) }), /^\+.*Math\.round/m);
console.log("The demo ran as an ordinary user.");
