// A small repository with a bug in it, and scripted agents to work on it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { scriptedAgent } from "../../src/testing/index.ts";
import { approve } from "./reviewer.ts";
import { scratch, writeFiles } from "./scratch.ts";

export const nodeTest = (...cases) =>
  ['import assert from "node:assert";', 'import { test } from "node:test";', 'import { add } from "../add.js";']
    .concat(
      cases.map(([name, body]) => `test("${name}", () => ${body});`),
      "",
    )
    .join("\n");

/** `add` subtracts, so one of the two tests fails. */
export const BUGGY = {
  "package.json": `${JSON.stringify({ type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
  ".gitignore": "node_modules\n*.local.js\n",
  "add.js": "export const add = (a, b) => a - b;\n",
  "test/add.test.js": nodeTest(["zero", "assert.equal(add(2, 0), 2)"], ["sums", "assert.equal(add(2, 3), 5)"]),
};
export const FIXED = "export const add = (a, b) => a + b;\n";
export const FIX = "echo 'export const add = (a, b) => a + b;' > add.js";

export function repository(files = BUGGY, dir = scratch()) {
  const git = (...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8", stdio: "pipe" }).trimEnd();
  const self = {
    dir,
    git,
    write: (more) => writeFiles(dir, more),
    commit(more) {
      self.write(more);
      git("add", "--all");
      git("commit", "--quiet", "--message=A commit");
    },
    /** Runs the supervisor on one issue. The result also has that `issue`. */
    async converge({ task = "Fix add", ...options }, runOptions = {}) {
      const usual = { rootDir: dir, checks: ["node --test"], reviewer: false, untestedBudgetMs: 0 };
      const supervisor = new SmithersSupervisor({ ...usual, ...options });
      const result = await supervisor.run(task, runOptions);
      return { ...result, issue: result.issues[0] };
    },
  };
  git("init", "--quiet", "--initial-branch=main");
  self.commit(files);
  return self;
}

/** A step is a shell command, files to write, an error to throw, or a function that gives one. The last is repeated. */
export function worker(steps, { id = "worker", model, says = "Done. All tests pass." } = {}) {
  const script = [steps].flat();
  const agent = scriptedAgent(
    async (args) => {
      const given = script[Math.min(agent.calls.length, script.length) - 1];
      const step = typeof given === "function" ? await given(args) : given;
      if (step instanceof Error) return step;
      if (typeof step === "string") execFileSync("sh", ["-c", step], { cwd: args.rootDir, stdio: "pipe" });
      else if (step) writeFiles(args.rootDir, step);
      return says;
    },
    { id, model },
  );
  return agent;
}

/** Each answer is a function of the prompt. The last is repeated. */
export function reviewer(answers = approve, { id = "reviewer", model } = {}) {
  const script = [answers].flat();
  const agent = scriptedAgent((args) => script[Math.min(agent.calls.length, script.length) - 1](args.prompt, args), {
    id,
    model,
  });
  return agent;
}

/** The ids of the constraints that a round failed. */
export const failed = (round) =>
  round.verdicts.filter(({ verdict }) => verdict === "fail").map(({ constraint }) => constraint);

/** The tests pass, so a change has to bring its own proof. */
export const GREEN = { ...BUGGY, "add.js": FIXED };

/** Passes once `FIX` has been made, and starts no program but grep. */
export const IS_FIXED = "grep -qF 'a + b' add.js";

/** A file that commands add a line to, with `tick`. Give `writable` to the convergence. */
export function counter() {
  const file = join(scratch({ count: "" }), "count");
  const count = () => readFileSync(file, "utf8").length;
  return { file, writable: [dirname(file)], tick: `echo >> ${file}`, count };
}

/** Why an issue stands as it does, with the output of each check that failed, for an assertion's message. */
export function account({ reason, rounds }) {
  const runs = rounds.flatMap(({ evidence }) => evidence.supervisor?.checks ?? []);
  return [reason, ...runs.filter(({ ok }) => !ok).map(({ output }) => output)].join("\n");
}

/** Runs one round, and expects it to converge. */
export async function converges(repo, options) {
  const { issue, ...result } = await repo.converge({ maxRounds: 1, ...options });
  expect(issue?.status, issue && account(issue)).toBe("converged");
  return { issue, ...result };
}
