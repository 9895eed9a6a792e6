// A backlog whose run, called "run", a person then acts on.
import { retryIssue, retryIssues } from "../../src/converge/revise.ts";
import { SmithersSupervisor } from "../../src/converge/supervisor.ts";
import { withRuns } from "../../src/runs/open.ts";
import { backlog } from "./backlog.ts";
import { worker } from "./converge.ts";

const NOW = { wait: false };

/** `plays` are the steps of the workers that do not just add their file. Each call gives the issues by id, and `status`. */
export function morning(heads, plays = {}, options = {}) {
  const repo = backlog(heads);
  const agent = worker(({ prompt }) => {
    const [, name] = /# Add (\w+)/.exec(prompt);
    const step = plays[name]?.shift() ?? `echo ${name} > ${name}`;
    return typeof step === "function" ? step() : step;
  });
  const usual = { rootDir: repo.dir, checks: [], reviewer: false, untestedBudgetMs: 0, maxRounds: 1, worker: agent };
  const supervisor = new SmithersSupervisor({ ...usual, ...options });
  const byId = ({ status, issues, report }) => ({
    status,
    report,
    ...Object.fromEntries(issues.map((each) => [each.id, each])),
  });
  return {
    ...repo,
    calls: agent.calls,
    run: (more) => supervisor.run("issues", { runId: "run", ...NOW, ...more }).then(byId),
    merge: ({ id, commit }) => supervisor.merge("run", { issue: id, commit, by: "ann" }, NOW).then(byId),
    openPull: ({ id, commit }) => supervisor.openPull("run", { issue: id, commit }, NOW).then(byId),
    close: (issue, note) => supervisor.close("run", { issue, note, by: "ann" }, NOW).then(byId),
    revise: (issue, text) => supervisor.revise("run", { issue, text }, NOW).then(byId),
    async retry(issue) {
      await withRuns(undefined, (runs) => (issue ? retryIssue(runs, "run", issue) : retryIssues(runs, "run")));
      return byId(await supervisor.resume("run", NOW));
    },
  };
}
