import { z } from "zod";
import type { Checks, CiAdapter } from "../adapter.ts";
import type { Job } from "../forge.ts";
import { type Api, unless } from "../http/api.ts";
import { mergeRequest, pipeline } from "./shapes.ts";

type Pipeline = z.infer<typeof pipeline>;

const job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().optional(),
  failure_reason: z.string().nullish(),
  web_url: z.string().optional(),
});
/** A job that starts another pipeline. */
const bridge = job.extend({ downstream_pipeline: pipeline.nullish() });

const STATES: Record<string, Job["state"]> = {
  success: "passed",
  failed: "failed",
  skipped: "skipped",
  manual: "stuck",
  canceled: "stuck",
};
/** GitLab's own limit on pipelines within pipelines. */
const MOST_DEPTH = 2;

export function gitlabCi(top: Api, projectId: number): CiAdapter {
  const api = top.under(`/projects/${projectId}`);

  async function jobsOf({ id, project_id = projectId, status, web_url }: Pipeline, depth = 0): Promise<Job[]> {
    const at = `/projects/${project_id}`;
    const whole = STATES[status] ?? "running";
    const toJob = (given: z.infer<typeof job>): Job => {
      // One that stands behind a manual job is "created" for ever.
      const state = STATES[given.status] ?? (whole === "running" ? "running" : "skipped");
      const isExcused = given.allow_failure && (state === "failed" || state === "stuck");
      const summary = (given.failure_reason ?? given.status).replaceAll("_", " ");
      return { name: given.name, state: isExcused ? "skipped" : state, summary, url: given.web_url };
    };
    const own = await top.list(`${at}/pipelines/${id}/jobs`, job);
    const jobs: Job[] = own.map((each) => ({ ...toJob(each), logId: `${at}/jobs/${each.id}` }));
    for (const each of await top.list(`${at}/pipelines/${id}/bridges`, bridge)) {
      const below = depth < MOST_DEPTH && !each.allow_failure && each.downstream_pipeline;
      const inner = (below && (await unless([403, 404], jobsOf(below, depth + 1)))) || [];
      jobs.push(
        ...(inner.length > 0 ? inner.map((one) => ({ ...one, name: `${each.name}: ${one.name}` })) : [toJob(each)]),
      );
    }
    // A wrong file of settings, or a status that another CI has posted, shows only in the pipeline's own state.
    const isTold = jobs.some(({ state }) => state === whole);
    return isTold ? jobs : [...jobs, { name: "pipeline", state: whole, summary: status, url: web_url }];
  }

  /** Just after a push, the pipeline is still the last head's. One for merged results runs on a merge of the head. */
  async function isFor({ sha, ref }: Pipeline, head: string): Promise<boolean> {
    if (sha === head) return true;
    if (!/^refs\/merge-requests\/\d+\/(merge|train)$/.test(ref ?? "")) return false;
    const asked = api.get(`/repository/commits/${sha}`, z.object({ parent_ids: z.array(z.string()) }));
    return (await unless([404], asked))?.parent_ids.includes(head) ?? false;
  }

  /** GitLab requires a whole pipeline or nothing, and no job by name. */
  const checksOf = async (found?: Pipeline): Promise<Checks> => ({
    jobs: found ? await jobsOf(found) : [],
    required: [],
  });

  return {
    async checks({ number, head }) {
      const found = (await api.get(`/merge_requests/${number}`, mergeRequest)).head_pipeline;
      return checksOf(found && (await isFor(found, head)) ? found : undefined);
    },
    async branchChecks(ref) {
      const asked = api.get(
        `/repository/branches/${encodeURIComponent(ref)}`,
        z.object({ commit: z.object({ id: z.string() }) }),
      );
      const sha = (await unless([404], asked))?.commit.id;
      const newestFirst = sha ? await unless([403], api.get("/pipelines", z.array(pipeline), { sha, ref })) : [];
      return checksOf(newestFirst?.[0]);
    },
    log: async (id) => (await top.log(`${id}/trace`))?.replace(/section_(start|end):\d+:[^\r\n]*\r/g, ""),
  };
}
