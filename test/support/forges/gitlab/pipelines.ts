// GitLab's pipelines: which one a merge request shows, and what it adds up to.

const STATUSES = { failure: "failed", pending: "running", cancelled: "canceled" };

export const jobStatus = ({ state }) => STATUSES[state] ?? state;

export function statusOf(jobs) {
  const statuses = jobs.map((job) => (job.allowFailure && job.state !== "pending" ? "success" : jobStatus(job)));
  return (
    ["running", "failed", "canceled", "manual", "success"].find((status) => statuses.includes(status)) ?? "skipped"
  );
}

/** Until the head has a pipeline, this is the one of the head before. */
export const headPipeline = (project, { earlierHeads, head }) =>
  [...earlierHeads, head].map(project.pipelineOf).findLast(Boolean);

/** A merged-results pipeline runs on a commit that is on no branch, so the head itself has none. */
export async function onMergedResult(project, commit) {
  const pull = project.pulls.find(({ state, head, conflicts }) => state === "open" && head === commit && !conflicts);
  if (!pull) return {};
  const sha = await project.repository.commitMerge(project.heads[pull.base], commit, { message: "Merged result" });
  return { sha, ref: `refs/merge-requests/${pull.number}/merge`, source: "merge_request_event" };
}
