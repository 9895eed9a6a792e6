// A project's things as GitLab's REST API shows them.
import { digest } from "../fake/http.ts";
import { headPipeline, statusOf } from "./pipelines.ts";

export const PROJECT_ID = 42;
export const PATH = "group/team/project";

const MERGE_STATUSES = {
  "not-open": "not_open",
  draft: "draft_status",
  conflict: "conflict",
  "changes-requested": "requested_changes",
  approvals: "not_approved",
  checks: "ci_must_pass",
};

export const time = (at = Date.UTC(2026, 0)) => new Date(at).toISOString();
export const stateOf = ({ state }) => (state === "open" ? "opened" : state);
export const discussionId = ({ thread }) => digest(thread);
const times = ({ createdAt, updatedAt = createdAt }) => ({ created_at: time(createdAt), updated_at: time(updatedAt) });

/** A review with no words is only an approval, and leaves no note. */
export const notesOn = ({ comments }) => comments.filter(({ body }) => body);

export function viewsAt(root, project) {
  const web = `${root}/${PATH}`;

  const user = ({ id, login }) => ({
    ...{ id, username: login, name: login, state: "active", avatar_url: null },
    web_url: `${root}/${login}`,
  });

  const summary = (subject) => ({
    ...times(subject),
    id: subject.id,
    iid: subject.number,
    project_id: PROJECT_ID,
    title: subject.title,
    description: subject.body || null,
    state: stateOf(subject),
    web_url: `${web}/-/${subject.branch ? "merge_requests" : "issues"}/${subject.number}`,
  });

  const issue = (subject) => ({
    ...summary(subject),
    author: user(subject.author),
    labels: subject.labels,
    user_notes_count: notesOn(subject).filter(({ kind }) => kind !== "system").length,
  });

  function mergeStatus(pull) {
    if (pull.checking && pull.state === "open") return "checking";
    const obstacle = project.obstacle(pull);
    if (obstacle === "checks" && statusOf(project.pipelineOf(pull.head)?.jobs ?? []) === "running")
      return "ci_still_running";
    return MERGE_STATUSES[obstacle] ?? "mergeable";
  }

  const listedPull = (pull) => ({
    ...issue(pull),
    source_branch: pull.branch,
    target_branch: pull.base,
    source_project_id: pull.fork ? PROJECT_ID + 1 : PROJECT_ID,
    target_project_id: PROJECT_ID,
    sha: pull.head,
    draft: project.dialect.isDraft(pull),
    has_conflicts: pull.conflicts && !pull.checking,
    detailed_merge_status: mergeStatus(pull),
    merge_commit_sha: pull.mergeCommit ?? null,
    merged_at: pull.mergeCommit ? time(pull.updatedAt) : null,
  });

  const pipeline = (pipeline) => ({
    ...times(pipeline),
    ...{ id: pipeline.id, iid: pipeline.id, project_id: PROJECT_ID, sha: pipeline.sha, ref: pipeline.ref },
    source: pipeline.source ?? "push",
    status: statusOf(pipeline.jobs),
    web_url: `${web}/-/pipelines/${pipeline.id}`,
  });

  function pull(pull) {
    const newest = headPipeline(project, pull);
    return { ...listedPull(pull), head_pipeline: newest ? pipeline(newest) : null };
  }

  function note(subject, comment) {
    const { id, kind, body, author, thread, path, line, commit } = comment;
    const inThread = kind === "line" || subject.comments.filter((other) => other.thread === thread).length > 1;
    const resolvable = inThread && Boolean(subject.branch);
    const position = { position_type: "text", head_sha: commit, old_path: path, new_path: path, new_line: line };
    return {
      ...times(comment),
      ...{ id, body, author: user(author), system: kind === "system", resolvable },
      ...{ project_id: PROJECT_ID, noteable_id: subject.id, noteable_iid: subject.number },
      noteable_type: subject.branch ? "MergeRequest" : "Issue",
      type: kind === "line" ? "DiffNote" : inThread ? "DiscussionNote" : null,
      ...(resolvable && { resolved: Boolean(comment.resolved) }),
      ...(kind === "line" && { position }),
    };
  }

  const commit = ({ sha, parents, message }) => ({
    ...{ id: sha, short_id: sha.slice(0, 8), parent_ids: parents, message },
    title: message.split("\n")[0],
  });

  return { web, user, summary, issue, listedPull, pull, pipeline, note, commit };
}
