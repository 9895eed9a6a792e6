// `smithers watch` as a real process, on a test's forge, with a scripted worker and reviewer behind real accounts.
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { digestOf } from "../../src/converge/issues/tracking.ts";
import { markText } from "../../src/forge/text/mark.ts";
import { NOTHING, STATUS_KEY, sealOf } from "../../src/watch/memo.ts";
import { start } from "./cli.ts";
import { project } from "./converge-cli.ts";
import { scratch } from "./scratch.ts";

/** With these settings on the target, each issue is proven by the check that `issue` gives it. */
export const FILES = { "README.md": "A project.\n", ".smithers/config.toml": 'agents = ["worker"]\n' };

/** The issue that asks for the file `NAME.js`. */
export const issue = (name, more = "") => ({
  title: `Write ${name}`,
  body: `The file ${name}.js is missing. ${more}\n\n## Checks\n\n- \`grep -q done ${name}.js\`\n`,
  labels: ["smithers"],
});

export const doesIt = (prompt) => `echo '// done' > ${/The file (\w+\.js) is missing/.exec(prompt)[1]}`;

/**
 * `work(prompt)` gives the worker's shell command, or a reply of the model's. `prompts` are those that it was given.
 * A sandbox is slow, so there is one only on request.
 */
export async function watching(forge, work = doesIt, { sandbox = false } = {}) {
  if (!sandbox) vi.stubEnv("SMITHERS_SANDBOX", "off");
  onTestFinished(() => void vi.unstubAllEnvs());
  const prompts = [];
  const { judge } = await project(async ({ messages }) => {
    if (messages.at(-1).role === "tool") return "Done.";
    const prompt = messages.findLast(({ role }) => role === "user").text;
    prompts.push(prompt);
    const reply = await work(prompt, prompts.length);
    return typeof reply === "string" ? { shell: reply } : reply;
  });
  const cwd = await forge.clone();
  const smithers = (args, env) => start([...args, "--json"], { cwd, env: { ...forge.env, ...env } });
  const watch = (flags = [], env) =>
    smithers(["watch", ...forge.flags, "--no-review", "--untested-budget=0", "--ci-quiet=0s", ...flags], env);

  /** Gives the issues as they stand afterwards. */
  async function once(flags = [], { code = 0, env } = {}) {
    const ended = await watch(["--once", ...flags], env).done;
    expect(ended.code, ended.stderr).toBe(code);
    return ended.json.issues;
  }

  /** The environment of a CI job: the same accounts, and nothing else in the store. */
  const emptyStore = () => ({
    SMITHERS_HOME: scratch({ "accounts.json": readFileSync(join(process.env.SMITHERS_HOME, "accounts.json"), "utf8") }),
  });
  return { cwd, prompts, judge, smithers, watch, once, emptyStore };
}

/** Opens `issue(name)` with the pull request and the status comment that a watcher leaves, and spares a test that run. */
export async function proposed(forge, name) {
  const { title, body, labels } = issue(name);
  const number = await forge.owner.open({ title, body, labels });
  const branch = `smithers/issue-${number}`;
  const head = await forge.bot.push(branch, { [`${name}.js`]: "// done\n" });
  const pull = await forge.bot.openPull({ branch, title, body: `Closes #${number}.` });
  const proof = { head, on: await forge.git("rev-parse", "main"), digest: digestOf(title, body), proof: "tested" };
  const sign = (text) => createHmac("sha256", forge.token).update(text).digest("base64url");
  const proven = { ...proof, seal: sealOf({ url: `${forge.url}/${forge.path}`, sign }, number, proof) };
  const blank = { labelling: "", step: 1, repairs: [], questions: 0, heard: { ids: [], until: 0 }, spent: NOTHING };
  const data = { ...blank, label: labels[0], branch, pull, proven };
  await forge.bot.comment(number, markText({ key: STATUS_KEY, data }));
  return { number, branch, pull, commit: head };
}

export const states = (issues) => issues.map(({ state }) => state);
