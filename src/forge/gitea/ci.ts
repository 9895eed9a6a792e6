import { z } from "zod";
import { orUndefined } from "../../system/errors.ts";
import { type CiAdapter, inPath } from "../adapter.ts";
import type { Job } from "../forge.ts";
import { type Api, unless } from "../http/api.ts";

const status = z.object({ context: z.string(), status: z.string(), description: z.string(), target_url: z.string() });
const run = z.object({ id: z.number(), html_url: z.string().optional() });
const branch = z.object({
  commit: z.object({ id: z.string() }),
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullable(),
});

const STATES: Record<string, Job["state"]> = {
  success: "passed",
  failure: "failed",
  error: "failed",
  warning: "stuck",
  skipped: "skipped",
};

/** The end of the address of a job of Gitea Actions. Its numbers are not the ids that the API takes. */
const JOB_PAGE = /\/actions\/runs\/\d+\/jobs\/\d+$/;

/** A required name may be a pattern. One that matches nothing stays, and so is waited for. */
function namesFor(pattern: string, jobs: Job[]): string[] {
  const source = pattern
    .replace(/[.+^$()|\\]/g, "\\$&")
    .replace(/\*+/g, ".*")
    .replaceAll("?", ".")
    .replace(/\{([^{}]*)\}/g, (_, choices: string) => `(${choices.replaceAll(",", "|")})`);
  const names = jobs.flatMap(({ name }) =>
    name === pattern || orUndefined(() => RegExp(`^${source}$`).test(name)) ? name : [],
  );
  return names.length > 0 ? names : [pattern];
}

export function giteaCi(api: Api, pages: Api): CiAdapter {
  async function checksOf(name: string, head?: string) {
    const found = await unless([404], api.get(`/branches/${inPath(name)}`, branch));
    const commit = head ?? found?.commit.id;
    const statuses = commit ? await api.list(`/commits/${commit}/status`, status, {}, "statuses") : [];
    const jobs = statuses.map(({ context, status, description, target_url }): Job => {
      const page = JOB_PAGE.exec(target_url)?.[0];
      const state = STATES[status] ?? "running";
      return { name: context, state, summary: description, url: target_url || undefined, logId: page && commit + page };
    });
    const patterns = (found?.enable_status_check && found.status_check_contexts) || [];
    return { jobs, required: patterns.flatMap((pattern) => namesFor(pattern, jobs)) };
  }

  async function logOf(head_sha: string, page: string): Promise<string | undefined> {
    for (const { id } of await api.list("/actions/runs", run, { head_sha }, "workflow_runs")) {
      const jobs = await api.list(`/actions/runs/${id}/jobs`, run, {}, "jobs");
      const job = jobs.find(({ html_url }) => html_url?.endsWith(page));
      if (job) return api.log(`/actions/jobs/${job.id}/logs`);
    }
    return undefined;
  }

  return {
    checks: ({ target, head }) => checksOf(target, head),
    branchChecks: (name) => checksOf(name),
    async log(id) {
      const [commit, page] = [id.slice(0, id.indexOf("/")), id.slice(id.indexOf("/"))];
      // Only an owner may list the runs, and the pages serve a log only if the repository is public.
      return (await unless([403, 404], logOf(commit, page))) ?? pages.log(`${page}/logs`);
    },
  };
}
