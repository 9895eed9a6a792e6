// GitLab's routes for merge requests, their discussions and their merging.
import { refuse } from "../fake/http.ts";
import { checkLengths, found, listed, page, postNote } from "./issues.ts";
import { discussionId, notesOn, PROJECT_ID, time } from "./views.ts";

const REVIEWER_STATES = { approve: "approved", "request-changes": "requested_changes" };

export function mergeRequestRoutes(project, view, user) {
  const pullOf = ({ number }) => found(project.pull(number));
  const car = (pull) => ({ id: pull.id, merge_request: view.summary(pull), target_branch: pull.base, status: "fresh" });

  /** The pin is checked last, so a head that has moved is often refused for another reason. */
  function checkMerge(pull, { sha = pull.head, auto_merge: auto, merge_when_pipeline_succeeds: formerAuto } = {}) {
    if (auto || formerAuto) throw new Error("An auto-merge was armed, which can outlive the commit that was proven");
    if (project.protection?.maintainersOnly && user.role !== "owner") refuse(401, "401 Unauthorized");
    const obstacle = project.obstacle(pull);
    if (obstacle === "conflict") refuse(422, "Branch cannot be merged");
    if (obstacle || pull.checking) refuse(405, "405 Method Not Allowed");
    if (sha !== pull.head) refuse(409, `SHA does not match HEAD of source branch: ${pull.head}`);
  }

  return {
    "GET /merge_requests"(request) {
      const fits = (pull) =>
        ["source_branch", "target_branch", "source_project_id"].every(
          (field) => !request.query[field] || request.query[field] === String(view.listedPull(pull)[field]),
        );
      return page(request, listed(project.pulls.filter(fits), request.query), (items) => items.map(view.listedPull));
    },

    async "POST /merge_requests"({ json }) {
      const { source_branch: branch, target_branch: base, title, description: body } = json;
      checkLengths(json);
      if (!project.heads[branch] || !project.heads[base]) refuse(400, { source_branch: ["does not exist"] });
      const open = project.pulls.find((pull) => pull.state === "open" && !pull.fork && pull.branch === branch);
      if (open) refuse(409, [`Another open merge request already exists for this source branch: !${open.number}`]);
      return { status: 201, json: view.pull(await project.openPull(user, { branch, base, title, body })) };
    },

    /** The first look after a push only starts the check. */
    "GET /merge_requests/:number"(request) {
      const pull = pullOf(request);
      const json = view.pull(pull);
      pull.checking = false;
      return { json };
    },

    async "PUT /merge_requests/:number"(request) {
      const pull = pullOf(request);
      const { title, description: body, target_branch: base, state_event: event } = request.json;
      checkLengths(request.json);
      await project.edit(pull, user, { title, body });
      if (event) project.setState(pull, event === "close" ? "closed" : "open");
      if (base) await project.recheck(Object.assign(pull, { base }), user);
      return { json: view.pull(pull) };
    },

    "GET /merge_requests/:number/discussions"(request) {
      const pull = pullOf(request);
      const discussions = [...new Set(notesOn(pull).map(discussionId))].map((id) => {
        const notes = notesOn(pull).flatMap((note) => (discussionId(note) === id ? view.note(pull, note) : []));
        return { id, individual_note: notes[0].type === null, notes };
      });
      return page(request, discussions);
    },

    "POST /merge_requests/:number/discussions/:id/notes"(request) {
      const pull = pullOf(request);
      const { kind, thread, path, line } = found(notesOn(pull).find((note) => discussionId(note) === request.id));
      if (kind === "system") refuse(400, "Replies to system notes are not allowed");
      return postNote(project, view, user, pull, request.json, {
        thread,
        ...(kind === "line" && { kind, path, line }),
      });
    },

    "GET /merge_requests/:number/reviewers"(request) {
      const reviewers = project.verdicts(pullOf(request)).map(({ author, verdict, createdAt }) => ({
        user: view.user(author),
        state: REVIEWER_STATES[verdict],
        created_at: time(createdAt),
      }));
      return page(request, reviewers);
    },

    async "PUT /merge_requests/:number/merge"(request) {
      const pull = pullOf(request);
      checkMerge(pull, request.json);
      await project.merge(pull, user, { squash: request.json?.squash, message: request.json?.merge_commit_message });
      return { json: view.pull(pull) };
    },

    "GET /merge_trains/merge_requests/:number"(request) {
      const pull = pullOf(request);
      return { json: car(found(pull.queued ? pull : null)) };
    },

    "POST /merge_trains/merge_requests/:number"(request) {
      const pull = pullOf(request);
      checkMerge(pull, request.json);
      if (!project.protection?.queue) refuse(400, `Project ${PROJECT_ID} has no merge trains`);
      pull.queued = true;
      return { status: 201, json: car(pull) };
    },
  };
}
