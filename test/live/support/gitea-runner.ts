// Plays a runner of Gitea Actions, so that jobs, their statuses and their logs are Gitea's own. It runs nothing.
import { eventually } from "../../support/cli.ts";

const RESULTS = { success: "RESULT_SUCCESS", failure: "RESULT_FAILURE", skipped: "RESULT_SKIPPED" };

export const workflowWith = (jobs) => ({
  ".gitea/workflows/ci.yml": `name: CI\non: push\njobs:\n${jobs
    .map((job) => `  ${job}:\n    runs-on: played\n    steps:\n      - run: npm test\n`)
    .join("")}`,
});

/** The name of the commit status that Gitea keeps for a job. */
export const contextOf = (job) => `CI / ${job} (push)`;

/** Gives a function that ends a commit's job with a state and a log. */
export async function registerRunner(url, token) {
  const headers = { "content-type": "application/json" };
  async function call(method, message) {
    const endpoint = `${url}/api/actions/runner.v1.RunnerService/${method}`;
    const response = await fetch(endpoint, { method: "POST", headers, body: JSON.stringify(message) });
    if (!response.ok) throw new Error(`${method}: ${response.status} ${await response.text()}`);
    return response.json();
  }
  const { runner } = await call("Register", { name: "played", token, labels: ["played"] });
  Object.assign(headers, { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token });

  // Gitea hands out jobs in its own order. A commit has a job for each branch that it was pushed to.
  const taken = [];
  async function takeAll() {
    const { task } = await call("FetchTask", {});
    if (!task) return;
    taken.push(task);
    await takeAll();
  }

  return async (commit, { name, state, log }) => {
    const tasks = await eventually(async () => {
      await takeAll();
      const found = taken.filter(({ context }) => context.sha === commit && context.job === name);
      return found.length > 0 && found;
    });
    if (state === "pending") return;
    for (const { id } of tasks) {
      const time = new Date().toISOString();
      const rows = log.split("\n").map((content) => ({ time, content }));
      await call("UpdateLog", { taskId: id, index: 0, rows, noMore: true });
      const ending = { result: RESULTS[state], startedAt: time, stoppedAt: time };
      await call("UpdateTask", { state: { id, ...ending, steps: [{ ...ending, logLength: rows.length }] } });
    }
  };
}
