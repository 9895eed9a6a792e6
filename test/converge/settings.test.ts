import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { makePlan } from "../../src/converge/plan/plan.ts";
import { commandsOf } from "../../src/converge/requirements.ts";
import { BUGGY, FIX, repository, worker } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

const FILE = ".smithers/config.toml";
function planWith(text, options = {}, { folder = ".", prepare = (_repo) => {} } = {}) {
  const repo = repository();
  repo.write({ [FILE]: text, ".env.test": "" });
  prepare(repo);
  return makePlan("Fix add", join(repo.dir, folder), options, { rehearsal: true });
}

const ALL = `checks = ["npm test", "npm run lint"]
setup = "npm ci"

protect = ["test/"] # The worker may not touch them.
agents = ["claude-code", "codex"]
reviewers = ["gemini"]
env = ["JWT_SECRET"]
copy = [".env.test"]
services = ["localhost:5432"]
writable = ["~/.cache/tool"]
knownFailures = true
`;

it.each([
  ["as it is", ALL],
  ["as Windows saves it", `\uFEFF${ALL.replaceAll("\n", "\r\n")}`],
])("is read %s, and flags add to it", async (_, text) => {
  const plan = await planWith(text, { checks: ["make docs"], services: ["localhost:6379"], reviewer: "codex" });
  expect(commandsOf(plan.issues[0])).toEqual(["npm test", "npm run lint", "make docs"]);
  expect(plan).toMatchObject({
    issues: [{ setup: "npm ci", constraints: expect.arrayContaining([expect.objectContaining({ glob: "test/" })]) }],
    workers: ["claude-code", "codex"],
    reviewers: ["codex"],
    env: ["JWT_SECRET"],
    copy: [{ from: ".env.test", to: ".env.test" }],
    services: ["localhost:5432", "localhost:6379"],
    writable: [join(process.env.HOME, ".cache/tool")],
    knownFailures: true,
  });
});

it("runs its commands in its own folder", async () => {
  const plan = await planWith('checks = ["npm test"]', {}, { folder: "test" });
  expect(commandsOf(plan.issues[0])).toEqual(["cd .. && npm test"]);
});

it.each([
  ['chekcs = ["x"]', /no setting "chekcs". Did you mean "checks"\?/],
  ["known_failures = true", /Did you mean "knownFailures"\?/],
  ['checks = "npm test"', /wrong value. checks: .*expected array/],
  ["checks = [", /config.toml cannot be read/],
  ['services = ["5432"]', /not HOST:PORT/],
  ['copy = [".env.gone"]', /There is no .*\.env\.gone/],
  ['writable = ["~/.ssh"]', /logins are kept there. Use --writable/],
  ['writable = ["~"]', /logins are kept there/],
  ['writable = ["~/.smithers/seats"]', /logins are kept there/],
  ['env = ["ANTHROPIC_API_KEY"]', /an agent's key or a forge's token. Use --env/],
  ['env = ["GH_TOKEN"]', /forge's token/],
  ['env = ["INNOCENT"]', /cannot pass on INNOCENT/],
  ['copy = ["../elsewhere"]', /not one of the checkout's own files. Use --copy/],
  ['copy = [".git/config"]', /not one of the checkout's own files/],
  ['copy = ["link"]', /not one of the checkout's own files/],
])("refuses %s", async (text, message) => {
  for (const name of ["INNOCENT", "GITLAB_TOKEN"]) vi.stubEnv(name, "made-up-token");
  const prepare = (repo) => symlinkSync(scratch(), join(repo.dir, "link"));
  await expect(planWith(text, {}, { prepare })).rejects.toThrow(message);
});

it("is frozen in the plan, whatever a worker or the user then writes", async () => {
  const repo = repository({ ...BUGGY, [FILE]: 'checks = ["node --test"]\n' });
  const agent = worker(() => repo.write({ [FILE]: 'checks = ["true"]\n' }) ?? { [FILE]: 'checks = ["true"]\n' });
  const { issue } = await repo.converge({ checks: [], worker: agent, maxRounds: 1 });
  expect(issue.reason).toContain("`node --test` exited with 1");
});

it("is proposed by init, after which converge needs no flag and says what it opens", async () => {
  const p = await project([{ shell: FIX }, "Fixed."], { files: { ...BUGGY, ".gitignore": ".env*\n" } });
  p.write({ ".env.test": "", ".env": "" });
  await exits(0, p.smithers("init"));
  const settings = readFileSync(join(p.dir, FILE), "utf8").split("\n");
  expect(settings.filter((line) => /^\w/.test(line))).toEqual(['checks = ["npm test"]', 'copy = [".env.test"]']);
  expect((await exits(0, p.smithers("init"))).json.settings.outcome).toBe("kept");
  const { json, stderr } = await exits(0, p.startWithDefaults("--merge"));
  expect(json.issues).toMatchObject([{ proof: "tested", merge: { merged: true } }]);
  expect(stderr).toMatch(/Copies +\.env\.test/);
});
