// The morning after a night of a dozen issues: a real repository, real runs and a real gateway, with scripted agents.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect } from "vitest";
import { eventually, smithers } from "../../support/cli.ts";
import { repository } from "../../support/converge.ts";
import { gateway } from "../../support/gateway.ts";
import { modelServer } from "../../support/model-server.ts";
import { exits } from "../../support/project.ts";
import { approve, reject } from "../../support/reviewer.ts";
import { writeFiles } from "../../support/scratch.ts";
import { CHECK, FILES, ISSUES, RUNS } from "./night/project.mjs";

const own = (name) => fileURLToPath(new URL(`night/${name}`, import.meta.url));
const CREW = ["--agent", "claude", "--agent", "gpt", "--reviewer", "gemini", "--check", CHECK, "--no-setup"];
const NO_MUTANTS = ["--untested-budget", "0"];
/** They take seconds, and a loaded machine must not cut them short. */
const ALL_MUTANTS = ["--untested-budget", "10m"];

/**
 * Returns a function that gives a test the morning. The night itself is run once for a file, and each test gets a copy.
 * While you work on the page, name a folder in `SMITHERS_TEST_NIGHT` to keep it from one run of the tests to the next.
 *
 * | Run     | Issues                                                                                                     |
 * | ------- | ---------------------------------------------------------------------------------------------------------- |
 * | nightly | With `--merge`. leap-day (two rounds) and round-tax are merged, node-22 is held, rename-sum asks,          |
 * |         | pdf-export has failed, and send-by-mail is blocked by it                                                   |
 * | pricing | Ready: bulk-discount is tested, with untested and flagged lines, use-intl exercised, explain-cents reviewed |
 * | export  | csv-export is ready, from two candidates                                                                   |
 * | morning | credit-notes is at work until `release()`, and vat-numbers is queued                                       |
 * | release | A workflow that waits for an approval                                                                      |
 * | rates   | A program's run, whose process died                                                                        |
 */
export function useNight() {
  let root = process.env.SMITHERS_TEST_NIGHT;
  afterAll(() => {
    if (root && !process.env.SMITHERS_TEST_NIGHT) rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });

  return async () => {
    root ??= realpathSync(mkdtempSync(join(tmpdir(), "smithers-night-")));
    // Runs store their paths, so each copy has to be where the night was.
    const [live, kept] = [join(root, "live"), join(root, "kept")];
    const [dir, home] = [join(live, "tally"), join(live, "home", ".smithers")];
    Object.assign(process.env, { HOME: join(live, "home"), SMITHERS_HOME: home });
    rmSync(live, { recursive: true, force: true, maxRetries: 5 });
    const isKept = existsSync(kept);
    if (isKept) execFileSync("cp", ["-a", kept, live]);
    await addReviewer(home);
    if (!isKept) {
      await runNight(dir, home);
      execFileSync("cp", ["-a", live, kept]);
    }

    const git = (...args) => execFileSync("git", args, { cwd: dir, encoding: "utf8" }).trimEnd();
    // The copied files have new inodes, which git's index must learn.
    git("status");
    const [api] = await Promise.all([
      gateway([], { cwd: dir }),
      exits(0, converge(dir, "morning", ...NO_MUTANTS, "--max-concurrency", "1", "-d")),
    ]);
    const issuesOf = async (runId) => (await api.get(`/runs/${runId}/converge`)).body.issues;
    await eventually(async () =>
      (await api.get("/runs/morning/events")).body.events.some(({ type }) => type === "agent"),
    );
    return {
      api,
      dir,
      git,
      /** The link that logs in, and opens that path. */
      urlOf: (path = "/") => api.loginUrl.replace("/#", `${path}#`),
      titleOf: (id) => ISSUES[id].title,
      /** Every issue of the night, by its id. */
      async issues() {
        const issues = await Promise.all(Object.keys(RUNS).map(issuesOf));
        return Object.fromEntries(issues.flat().map((issue) => [issue.id, issue]));
      },
      release: () => rmSync(join(home, "hold")),
    };
  };
}

const converge = (cwd, runId, ...flags) =>
  smithers(["converge", `issues/${runId}`, "--run-id", runId, ...CREW, ...flags, "--json"], { cwd });

/** It passes all but a rule for leap years that forgets the centuries. */
async function addReviewer(home) {
  const { url } = await modelServer(({ messages }) => {
    const prompt = messages.findLast(({ text }) => text.includes("# Constraints")).text;
    const isWrong = prompt.includes("year % 4") && !prompt.includes("year % 400");
    if (isWrong) return { json: reject(prompt, "1900 and 2100 are not leap years") };
    const { reasons = [] } = Object.values(ISSUES).find(({ title }) => prompt.includes(title)) ?? {};
    const { verdicts, ...rest } = approve(prompt);
    return {
      json: { ...rest, verdicts: verdicts.map((each, at) => ({ ...each, reason: reasons[at] ?? each.reason })) },
    };
  });
  const accounts = [{ label: "gemini", provider: "gemini-api", apiKey: "made-up-key", baseUrl: url }];
  writeFiles(home, { "accounts.json": JSON.stringify({ version: 1, accounts }) });
}

async function runNight(dir, home) {
  const issueFiles = Object.entries(RUNS).flatMap(([runId, issues]) =>
    Object.entries(issues).map(([id, { head, title, body }]) => [
      `issues/${runId}/${id}.md`,
      `${head ? `---\n${head}\n---\n` : ""}# ${title}\n\n${body}\n`,
    ]),
  );
  mkdirSync(dir, { recursive: true });
  repository({ ...FILES, ...Object.fromEntries(issueFiles) }, dir);
  writeFiles(home, { hold: "", "runtimes/night.mjs": `export { default } from ${JSON.stringify(own("agents.mjs"))};` });

  await exits(3, converge(dir, "nightly", ...NO_MUTANTS, "--merge", "--max-rounds", "2", "--no-wait"));
  await Promise.all([
    exits(0, converge(dir, "pricing", ...ALL_MUTANTS)),
    exits(0, converge(dir, "export", ...NO_MUTANTS, "--candidates", "2")),
    exits(3, smithers(["up", own("release.tsx"), "--run-id", "release", "--no-wait"], { cwd: dir })),
  ]);
  const crash = spawnSync(process.execPath, [own("crash.mjs")], { cwd: dir, encoding: "utf8" });
  expect(crash.signal, crash.stderr).toBe("SIGKILL");
}
