// GitLab's routes for branches, commits, pipelines and jobs.
import { found, listed, page } from "./issues.ts";
import { jobStatus, statusOf } from "./pipelines.ts";
import { time } from "./views.ts";

/** The runner colours its own lines, and marks sections with carriage returns. */
const trace = (log) =>
  `section_start:1767225600:step_script\r\x1b[0K\x1b[32;1m$ npm test\x1b[0;m\n${log}\nsection_end:1767225601:step_script\r\x1b[0K\n`;

export function ciRoutes(project, view, user) {
  /** The jobs marked `child` are in a pipeline of their own, which only a bridge leads to. */
  function childOf(parent) {
    const jobs = parent.jobs.filter(({ child }) => child).map((job) => ({ ...job, child: false }));
    return jobs.length > 0 ? [{ ...parent, id: parent.id + 1_000_000, source: "parent_pipeline", jobs }] : [];
  }
  const pipelineOf = (request) =>
    found([...project.pipelines, ...project.pipelines.flatMap(childOf)].find(({ id }) => id === Number(request.id)));

  const job = (pipeline, { id, name, allowFailure = false }, status) => ({
    ...{ id, name, status, stage: "test", ref: pipeline.ref, allow_failure: allowFailure },
    created_at: time(pipeline.createdAt),
    pipeline: view.pipeline(pipeline),
    web_url: `${view.web}/-/jobs/${id}`,
  });

  return {
    async "GET /repository/branches/:name"({ name }) {
      const commit = view.commit(await project.repository.commit(found(project.heads[name])));
      const guarded = name === "main" && project.protection !== null;
      const rights = { protected: guarded, can_push: !guarded || user.role === "owner" };
      return { json: { name, commit, default: name === "main", ...rights } };
    },

    "GET /repository/commits/:sha": async ({ sha }) => ({
      json: view.commit(found(await project.repository.commit(sha))),
    }),

    "GET /pipelines"(request) {
      const fits = (pipeline) =>
        ["sha", "ref"].every((field) => pipeline[field] === (request.query[field] ?? pipeline[field]));
      return page(request, listed(project.pipelines.filter(fits), request.query).map(view.pipeline));
    },

    /** A status that another CI posted counts in the pipeline, but is not among its jobs. */
    "GET /pipelines/:id/jobs"(request) {
      const pipeline = pipelineOf(request);
      const jobs = pipeline.jobs.filter(({ external, child }) => !external && !child).reverse();
      return page(request, jobs, (items) => items.map((item) => job(pipeline, item, jobStatus(item))));
    },

    "GET /pipelines/:id/bridges"(request) {
      const pipeline = pipelineOf(request);
      const bridges = childOf(pipeline).map((child) => ({
        ...job(pipeline, { id: child.id, name: "trigger" }, statusOf(child.jobs)),
        downstream_pipeline: view.pipeline(child),
      }));
      return page(request, bridges);
    },

    "GET /jobs/:id/trace"(request) {
      const { log } = found(project.pipelines.flatMap(({ jobs }) => jobs).find(({ id }) => id === Number(request.id)));
      return { headers: { "content-type": "text/plain" }, body: trace(log) };
    },
  };
}
