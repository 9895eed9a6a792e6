// GitHub's routes for branches, their rules, and CI: check runs for the jobs of Actions, and statuses for the rest.
import { refuse } from "../fake/http.ts";
import { found, page } from "./issues.ts";
import { each, identified, time, urls } from "./views.ts";

const CONCLUSIONS = { pending: null, manual: "action_required" };
const STATUSES = { skipped: "success", cancelled: "error", manual: "pending" };
const QUEUE = {
  ...each("max_entries_to_build max_entries_to_merge min_entries_to_merge min_entries_to_merge_wait_minutes", 1),
  ...{ check_response_timeout_minutes: 60, grouping_strategy: "ALLGREEN", merge_method: "MERGE" },
};

const worst = (states) =>
  ["failure", "pending", "cancelled", "manual", "success"].find((state) => states.includes(state));
const envelope = (name, items) => (shown) => ({ total_count: items.length, [name]: shown });

const outcome = (state) => ({
  status: state === "pending" ? "in_progress" : "completed",
  conclusion: state in CONCLUSIONS ? CONCLUSIONS[state] : state,
});

function branchRoutes(project, view) {
  const protectionOf = (branch) => (branch === "main" && project.protection) || null;
  return {
    async "GET /branches/*branch"({ branch }) {
      const { sha, tree, parents, message } = await project.repository.commit(found(project.heads[branch]));
      const url = `${view.api}/commits/${sha}`;
      const nobody = { author: null, committer: null };
      const protection = protectionOf(branch);
      const contexts = protection && !protection.rulesets ? protection.checks : [];
      const checks = contexts.map((context) => ({ context, app_id: null }));
      const json = {
        name: branch,
        commit: {
          ...{ sha, url, node_id: `C_${sha}`, ...urls(url, "html comments"), ...nobody },
          commit: { url, message, comment_count: 0, tree: { sha: tree, url }, ...nobody },
          parents: parents.map((parent) => ({ sha: parent, url })),
        },
        protected: protection !== null,
        protection: { enabled: contexts.length > 0, required_status_checks: { contexts, checks } },
        protection_url: `${url}/protection`,
        _links: { self: url, html: view.web },
      };
      return { json };
    },

    "GET /rules/branches/*branch"(request) {
      const { rulesets, queue, checks = [] } = protectionOf(request.branch) ?? {};
      const required = checks.map((context) => ({ context }));
      const parameters = { required_status_checks: required, strict_required_status_checks_policy: false };
      const rules = [
        rulesets && { type: "required_status_checks", parameters },
        queue && { type: "merge_queue", parameters: QUEUE },
      ];
      return page(request, rules.filter(Boolean));
    },
  };
}

/** `logsAt` is the other origin that logs are fetched from. */
export function ciRoutes(project, view, user, logsAt) {
  const shaOf = (ref) => project.heads[ref] ?? ref;
  const jobsOf = (ref, external) =>
    project.pipelineOf(shaOf(ref))?.jobs.filter((job) => job.external === external) ?? [];

  const status = ({ id, name, state, log }) => ({
    ...identified(id),
    ...each("created_at updated_at", time()),
    context: name,
    state: STATUSES[state] ?? state,
    description: log.split("\n")[0].slice(0, 140),
    ...{ url: view.api, target_url: null, avatar_url: null },
  });

  const jobFields = (pipeline, { id, name, state }) => ({
    ...identified(id),
    ...outcome(state),
    name,
    head_sha: pipeline.sha,
    url: `${view.api}/check-runs/${id}`,
    html_url: `${view.web}/actions/runs/${pipeline.id}/job/${id}`,
    started_at: time(pipeline.createdAt),
    completed_at: state === "pending" ? null : time(pipeline.createdAt),
  });

  const checkRun = (pipeline, job) => ({
    ...jobFields(pipeline, job),
    ...{ external_id: null, details_url: null, check_suite: { id: pipeline.id }, pull_requests: [] },
    output: { ...each("title summary text", null), annotations_count: 0, annotations_url: view.api },
    app: {
      ...identified(15_368),
      ...each("created_at updated_at", time()),
      ...urls(view.web, "external html"),
      ...{ slug: "github-actions", name: "GitHub Actions", description: null, permissions: {}, events: [] },
      owner: view.user(view.owner),
    },
  });

  const actionsJob = (pipeline, job) => ({
    ...jobFields(pipeline, job),
    ...urls(view.api, "run check_run"),
    ...each("runner_id runner_name runner_group_id runner_group_name", null),
    ...{ run_id: pipeline.id, workflow_name: "CI", head_branch: pipeline.ref, labels: [] },
    created_at: time(pipeline.createdAt),
  });

  const run = ({ id, sha, ref, createdAt }) => ({
    ...identified(id),
    ...outcome(worst(jobsOf(sha, false).map(({ state }) => state)) ?? "skipped"),
    ...urls(view.api, "jobs logs check_suite artifacts cancel rerun workflow"),
    ...each("created_at updated_at", time(createdAt)),
    ...each("repository head_repository", view.minimalRepository()),
    ...{ name: "CI", display_title: "CI", path: ".github/workflows/ci.yml", workflow_id: 1, run_number: id },
    ...{ event: "push", head_sha: sha, head_branch: ref, head_commit: null, pull_requests: [] },
    url: `${view.api}/actions/runs/${id}`,
    html_url: `${view.web}/actions/runs/${id}`,
  });

  return {
    ...branchRoutes(project, view),

    /** With no status at all it says "pending", also when every check run has passed. */
    "GET /commits/*ref/status"(request) {
      const statuses = jobsOf(request.ref, true).map(status);
      return page(request, statuses, (shown) => ({
        ...envelope("statuses", statuses)(shown),
        state: worst(statuses.map(({ state }) => state.replace("error", "failure"))) ?? "pending",
        sha: shaOf(request.ref),
        repository: view.minimalRepository(),
        ...each("url commit_url", view.api),
      }));
    },

    "GET /commits/*ref/check-runs"(request) {
      if (user.tokenKind === "fine-grained") refuse(403, "Resource not accessible by personal access token");
      const runs = jobsOf(request.ref, false).map((job) => checkRun(project.pipelineOf(shaOf(request.ref)), job));
      return page(request, runs, envelope("check_runs", runs));
    },

    "GET /actions/runs"(request) {
      const fits = ({ sha }) => sha === (request.query.head_sha ?? sha) && jobsOf(sha, false).length > 0;
      const runs = project.pipelines.filter(fits).map(run).reverse();
      return page(request, runs, envelope("workflow_runs", runs));
    },

    "GET /actions/runs/:id/jobs"(request) {
      const pipeline = found(project.pipelines.find(({ id }) => id === Number(request.id)));
      const jobs = jobsOf(pipeline.sha, false).map((job) => actionsJob(pipeline, job));
      return page(request, jobs, envelope("jobs", jobs));
    },

    "GET /actions/jobs/:id/logs": ({ id }) => ({ status: 302, headers: { location: `${logsAt}/${id}?sig=made-up` } }),
  };
}

export function answerLog(project, { path, headers }) {
  if (headers.authorization) throw new Error("The token followed a redirect to another origin");
  const job = project.pipelines.flatMap(({ jobs }) => jobs).find(({ id }) => `/${id}` === path);
  if (!job) return { status: 404 };
  return { body: `\uFEFF${job.log.replace(/^/gm, "2026-01-01T00:00:00.0000000Z ")}\n` };
}
