import { z } from "zod";
import { type CiAdapter, inPath } from "../adapter.ts";
import type { Job } from "../forge.ts";
import { type Api, unless } from "../http/api.ts";
import { rulesOf } from "./rules.ts";

const text = z.string().nullish();
const status = z.object({ context: z.string(), state: z.string(), description: text, target_url: text });
/** A workflow's run, or one of its jobs. */
const run = z.object({ id: z.number(), name: text, status: text, conclusion: text, html_url: text });
const checkRun = run.extend({
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text, text }).optional(),
});
type CheckRun = z.infer<typeof checkRun>;

const branch = z.object({
  commit: z.object({ sha: z.string() }),
  protection: z
    .object({ required_status_checks: z.object({ contexts: z.array(z.string()), enforcement_level: text }).nullish() })
    .optional(),
});

const ACTIONS = "github-actions";
const STATES: Record<string, Job["state"]> = {
  success: "passed",
  failure: "failed",
  error: "failed",
  timed_out: "failed",
  startup_failure: "failed",
  neutral: "skipped",
  skipped: "skipped",
  cancelled: "stuck",
  stale: "stuck",
  action_required: "stuck",
  waiting: "stuck",
};

function toJob({ id, name, status, conclusion, html_url, app, output }: CheckRun): Job {
  const word = conclusion ?? status ?? "";
  return {
    name: name ?? "workflow",
    state: STATES[word] ?? "running",
    summary: [output?.title, output?.summary, output?.text].filter(Boolean).join("\n") || word.replace("_", " "),
    url: html_url ?? undefined,
    logId: app?.slug === ACTIONS ? `${id}` : undefined,
  };
}

/** A run that a newer one has cancelled, or a job that was run again, stays in the list. */
const current = (runs: CheckRun[]) =>
  runs.filter(
    (one) => one.conclusion !== "cancelled" || !runs.some(({ id, name }) => name === one.name && id > one.id),
  );

export function githubCi(api: Api): CiAdapter {
  /** One that awaits approval, or whose file is wrong, has no jobs, and so stands for itself. */
  async function workflowJobs(head_sha: string): Promise<CheckRun[]> {
    const ask = () => api.list("/actions/runs", run, { head_sha }, "workflow_runs");
    const runs = current((await api.ifOffered("actions", [403, 404], ask)) ?? []);
    const each = runs.map(async (one) => {
      const jobs = await api.list(`/actions/runs/${one.id}/jobs`, run, {}, "jobs");
      const isWhole = jobs.length > 0 && one.status === "completed";
      return [...jobs.map((job) => ({ ...job, app: { slug: ACTIONS } })), ...(isWhole ? [] : [one])];
    });
    return (await Promise.all(each)).flat();
  }

  async function jobsOf(commit: string): Promise<Job[]> {
    const statuses = await api.list(`/commits/${commit}/status`, status, {}, "statuses");
    // A fine-grained token cannot be allowed to read these.
    const ask = () => api.list(`/commits/${commit}/check-runs`, checkRun, {}, "check_runs");
    const runs = await api.ifOffered("check-runs", [403], ask);
    const posted = statuses.map(({ context, state, description, target_url }) => ({
      name: context,
      state: STATES[state] ?? "running",
      summary: description ?? state,
      url: target_url ?? undefined,
    }));
    return [...posted, ...current(runs?.length ? runs : await workflowJobs(commit)).map(toJob)];
  }

  async function branchOf(name: string) {
    const found = await unless([404], api.get(`/branches/${inPath(name)}`, branch));
    const checks = found?.protection?.required_status_checks;
    const ruled = (await rulesOf(api, name)).flatMap(({ parameters }) => parameters?.required_status_checks ?? []);
    const names = [
      ...(checks && checks.enforcement_level !== "off" ? checks.contexts : []),
      ...ruled.map(({ context }) => context),
    ];
    return { tip: found?.commit.sha, required: [...new Set(names)] };
  }

  return {
    checks: async ({ head, target }) => ({ jobs: await jobsOf(head), required: (await branchOf(target)).required }),
    async branchChecks(name) {
      const { tip, required } = await branchOf(name);
      return { jobs: tip ? await jobsOf(tip) : [], required };
    },
    async log(id) {
      const whole = await api.log(`/actions/jobs/${id}/logs`);
      // What follows the last error is the runner's clearing up.
      const end = whole?.includes("##[error]") ? whole.indexOf("\n", whole.lastIndexOf("##[error]")) : -1;
      return end < 0 ? whole : whole?.slice(0, end);
    },
  };
}
