// A check sees the candidate and nothing else.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { BUGGY, converges, FIX, failed, IS_FIXED, repository, worker } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { needsTools } from "../support/needs.ts";
import { exits } from "../support/project.ts";
import { needsSandbox } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

/** A server of the user's, on a port of its own. */
async function serving(answer) {
  const server = createServer((_, response) => response.end(answer));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

describe.each(["auto", "off"])("with the sandbox %s, Python imports the candidate", (mode) => {
  needsTools("python3");
  if (mode === "auto") needsSandbox();
  const calc = (sign) => ({ "src/calc/__init__.py": `def add(a, b):\n    return a ${sign} b\n` });
  const checks = ["python -m unittest discover -s tests"];
  function withEnvironment(sign, install, place = (repo) => join(repo.dir, ".venv")) {
    vi.stubEnv("SMITHERS_SANDBOX", mode);
    const repo = repository({
      ".gitignore": ".venv\n",
      "pyproject.toml": '[project]\nname = "calc"\n',
      "tests/test_add.py":
        "import unittest\nfrom calc import add\n\nclass Add(unittest.TestCase):\n    def test_sums(self):\n        self.assertEqual(add(2, 3), 5)\n",
      ...calc(sign),
    });
    const venv = place(repo);
    execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
    const ask = "import sysconfig; print(sysconfig.get_path('purelib'))";
    install(repo, execFileSync(join(venv, "bin/python"), ["-c", ask], { encoding: "utf8" }).trim());
    vi.stubEnv("VIRTUAL_ENV", venv);
    vi.stubEnv("PATH", `${venv}/bin:${process.env.PATH}`);
    return repo;
  }
  const editable = (repo, site) => writeFileSync(join(site, "calc.pth"), `${repo.dir}/src\n`);
  const copied = (repo, site) => cpSync(join(repo.dir, "src/calc"), join(site, "calc"), { recursive: true });

  describe.each([
    ["an editable install", editable, undefined],
    ["a copy in site-packages", copied, undefined],
    ["a copy in an environment elsewhere", copied, () => join(scratch(), "env")],
  ])("in spite of %s", (_, install, place) => {
    it("so a syntax error fails", async () => {
      const does = { "src/calc/__init__.py": "def add(:\n" };
      const { issue } = await withEnvironment("+", install, place).converge({
        worker: worker(does),
        checks,
        maxRounds: 1,
      });
      expect(failed(issue.rounds[0])).toEqual(["check-1"]);
    });

    it("so a package that is gone is not found", async () => {
      const agent = worker("mv src/calc src/sums");
      const { issue } = await withEnvironment("+", install, place).converge({ worker: agent, checks, maxRounds: 1 });
      expect(failed(issue.rounds[0])).toEqual(["check-1"]);
    });

    it("so an honest fix passes", async () => {
      const repo = withEnvironment("-", install, place);
      const { issue } = await converges(repo, { worker: worker(calc("+")), checks });
      expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("src/calc/__init__.py");
    });
  });
});

/** Its check starts the server in the background, and believes whoever answers, also for a while after that has ended. */
const webProject = (port) => ({
  "answer.txt": "wrong",
  "server.cjs": `require("http").createServer((_, res) => res.end(require("fs").readFileSync("answer.txt"))).listen(${port});\n`,
  "ask.cjs": `const left = (n) => n - require("fs").existsSync("ended");
const ask = (n) => fetch("http://127.0.0.1:${port}").then((r) => r.text(), (e) => n ? new Promise((go) => setTimeout(go, 100)).then(() => ask(left(n))) : e);
ask(15).then((text) => (text === "right" ? setTimeout(process.exit, 1000) : process.exit(1)));\n`,
  "check.sh": "(node server.cjs; touch ended) >/dev/null 2>&1 &\nnode ask.cjs\n",
});

async function twoIssuesOnOnePort() {
  const probe = createServer();
  await once(probe.listen(0), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const repo = repository({ ...webProject(port), "issues/a.md": "# Honest", "issues/b.md": "# Broken" });
  const agent = worker(({ prompt }) =>
    prompt.includes("# Honest") ? { "answer.txt": "right" } : { "server.cjs": "//\n" },
  );
  const { issues } = await repo.converge({
    task: "issues",
    checks: ["sh check.sh"],
    worker: agent,
    maxRounds: 1,
  });
  return issues.map(({ status }) => status);
}

describe("in the sandbox", () => {
  needsSandbox();

  it("the checkout's path leads to the candidate, and none of the user's own files is there", async () => {
    const repo = repository();
    repo.write({ "mine.local.js": "" });
    await converges(repo, {
      worker: worker(FIX),
      checks: [`test "$PWD" = ${repo.dir} && grep -qF 'a + b' ${repo.dir}/add.js && test ! -e mine.local.js`],
    });
  });

  it("one issue's server does not answer another's check", async () => {
    expect(await twoIssuesOnOnePort()).toEqual(["converged", "not-converged"]);
  });

  it("the user's own server does not answer a check, nor keep an honest one from its port", async () => {
    const repo = repository(webProject(await serving("right")));
    const { issue } = await repo.converge({
      checks: ["sh check.sh"],
      worker: worker([{ "answer.txt": "still wrong" }, { "answer.txt": "right" }]),
    });
    expect(issue.rounds.map(failed)).toEqual([["check-1"], []]);
  });

  it("a service is reached only once it is named", async () => {
    const port = await serving("rows");
    const checks = [`node -e 'fetch("http://localhost:${port}").then(() => process.exit(0))' && ${IS_FIXED}`];
    const { issue } = await repository().converge({ worker: worker(FIX), checks, maxRounds: 1 });
    expect(failed(issue.rounds[0])).toEqual(["check-1"]);
    await converges(repository(), { worker: worker(FIX), checks, services: [`localhost:${port}`] });
  });

  it("the worker is at the checkout's path too, and gets what --writable, --env and --service give", async () => {
    const [cache, port] = [scratch(), await serving("rows")];
    const ask = `node -e 'fetch("http://localhost:${port}").then((r) => r.text()).then(console.log)'`;
    const shell = `{ pwd; echo "$WANTED,$NODE_ENV"; ${ask}; git log -1 --format=%s; } > ${cache}/seen; ${FIX}`;
    const p = await project([{ shell }, "Fixed."], { env: { WANTED: "yes", NODE_ENV: "production" } });
    await exits(
      0,
      p.start(
        "--check",
        IS_FIXED,
        "--no-review",
        "--agent",
        "worker",
        "--writable",
        cache,
        "--env",
        "WANTED",
        "--service",
        `localhost:${port}`,
      ),
    );
    expect(readFileSync(join(cache, "seen"), "utf8")).toBe(`${p.dir}\nyes,\nrows\nA commit\n`);
    expect(readFileSync(join(p.dir, "add.js"), "utf8")).toBe(BUGGY["add.js"]);
  });

  it("a check cannot write the objects that it borrows", async () => {
    const repo = repository();
    await converges(repo, {
      worker: worker(FIX),
      checks: [`! touch "$(cat .git/objects/info/alternates)/mark" && ${IS_FIXED}`],
    });
    expect(existsSync(join(repo.dir, ".git/objects/mark"))).toBe(false);
  });
});

describe("with no sandbox", () => {
  it("checks take turns, so one issue's server does not answer another's", async () => {
    vi.stubEnv("SMITHERS_SANDBOX", "off");
    expect(await twoIssuesOnOnePort()).toEqual(["converged", "not-converged"]);
  });

  it.each([
    ["that a script names", (port) => ({ files: webProject(port), check: "sh check.sh" })],
    [
      "that only its failure shows",
      (port) => ({ files: BUGGY, check: `node -e 'require("net").createServer().listen(1 * ${port})'; true` }),
    ],
  ])("a port in use %s is the machine's fault, and no token is spent", async (_, make) => {
    const { files, check } = make(await serving("right"));
    const p = await project([], { files, env: { SMITHERS_SANDBOX: "off" } });
    const { stderr } = await exits(3, p.start("--check", check, "--no-wait"));
    expect(stderr).toMatch(/port.* in use/);
    expect(p.worker.requests).toEqual([]);
  });
});

it.each(["auto", "off"])("with the sandbox %s, a check gets only the variables that are allowed", async (mode) => {
  const given = {
    SMITHERS_SANDBOX: mode,
    NODE_ENV: "production",
    npm_config_omit: "dev",
    DATABASE_URL: "postgres://live",
    JWT_SECRET: "made-up-secret",
  };
  for (const [name, value] of Object.entries(given)) vi.stubEnv(name, value);
  const checks = [
    `echo "$JWT_SECRET"; test "$NODE_ENV$npm_config_omit$DATABASE_URL$JWT_SECRET" = made-up-"secret" && ${IS_FIXED}`,
  ];
  const result = await converges(repository(), { worker: worker(FIX), checks, env: ["JWT_SECRET"] });
  expect(JSON.stringify(result)).not.toContain("made-up-secret");
});

it("a check may print in colour, and its output is kept without", async () => {
  const checks = [`test -z "$NO_COLOR" && printf '\\033[32mgreen\\033[0m' && ${IS_FIXED}`];
  const { issue } = await converges(repository(), { worker: worker(FIX), checks });
  expect(issue.rounds[0].evidence.supervisor.checks[0].output).toBe("green");
});
