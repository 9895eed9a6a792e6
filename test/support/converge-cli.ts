// `smithers converge` as a real process, with scripted models behind real accounts.
import { start } from "./cli.ts";
import { repository } from "./converge.ts";
import { modelServer } from "./model-server.ts";
import { approve } from "./reviewer.ts";
import { writeFiles } from "./scratch.ts";

/**
 * The account "worker" plays `steps`, which may be a function of the request. The account "judge" approves, unless
 * `review` says otherwise. Each has a server of its own, whose `requests` say what was spent.
 */
export async function project(steps, { files, review = approve, env, ...kinds } = {}) {
  const repo = repository(files);
  const worker = await modelServer(steps);
  const judge = await modelServer(async ({ messages }) => {
    const answer = await review(messages.findLast(({ text }) => text.includes("# Constraints")).text);
    return answer.verdicts ? { json: answer } : answer;
  });
  const account = (label, server, { path = "", ...rest }) => ({
    label,
    apiKey: `made-up-${label}-key`,
    baseUrl: server.url + path,
    ...rest,
  });
  const accounts = [
    account("worker", worker, kinds.worker ?? { provider: "anthropic-api" }),
    account("judge", judge, kinds.judge ?? { provider: "gemini-api" }),
  ];
  writeFiles(env?.SMITHERS_HOME ?? process.env.SMITHERS_HOME, {
    "accounts.json": JSON.stringify({ version: 1, accounts }),
  });
  const smithers = (...args) => start([...args, "--json"], { cwd: repo.dir, env });
  /** Starts the run, which is called "run". */
  const startWithDefaults = (...flags) => smithers("converge", "Fix add", "--run-id", "run", ...flags);
  return {
    ...repo,
    worker,
    judge,
    smithers,
    startWithDefaults,
    /** The same, with no search for untested code. */
    start: (...flags) => startWithDefaults("--untested-budget", "0", ...flags),
  };
}
