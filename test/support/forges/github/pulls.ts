// GitHub's routes for pull requests, their reviews and their merging.
import { refuse } from "../fake/http.ts";
import { checkLengths, found, invalid, listed, page } from "./issues.ts";

export const OBSTACLES = {
  "not-open": "Pull Request is not mergeable",
  conflict: "Pull Request is not mergeable",
  draft: "Pull Request is still a draft",
  "changes-requested": "1 review requesting changes by reviewers with write access.",
  approvals: "At least 1 approving review is required by reviewers with write access.",
  checks: "Required status checks are expected or failing.",
};

export function pullRoutes(project, view, user) {
  const pullOf = ({ number }) => found(project.pull(number));
  const labelOf = (pull) => view.listedPull(pull).head.label;

  const list = (kind, show) => (request) => {
    const pull = pullOf(request);
    const comments = pull.comments.filter((comment) => comment.kind === kind);
    return page(request, comments, (items) => items.map((comment) => show(pull, comment)));
  };

  return {
    "GET /pulls"(request) {
      const { head, base } = request.query;
      // Without the owner's name, `head` is ignored.
      const fits = (pull) => (!head?.includes(":") || labelOf(pull) === head) && (!base || pull.base === base);
      return page(request, listed(project.pulls.filter(fits), request.query), (items) => items.map(view.listedPull));
    },

    async "POST /pulls"({ json }) {
      const { head, base, title, body, draft } = json;
      const branch = head.split(":").at(-1);
      checkLengths(json);
      if (!project.heads[branch]) invalid({ field: "head", code: "invalid" });
      if (!project.heads[base]) invalid({ field: "base", code: "invalid" });
      if (
        project.pulls.some(
          (pull) => pull.state === "open" && !pull.fork && pull.branch === branch && pull.base === base,
        )
      ) {
        invalid({ message: `A pull request already exists for ${view.owner.login}:${branch}.` });
      }
      if (!(await project.repository.messagesBetween(base, branch))) {
        invalid({ message: `No commits between ${base} and ${branch}` });
      }
      return { status: 201, json: view.pull(await project.openPull(user, { branch, base, title, body, draft })) };
    },

    /** The first look after a push only starts the test merge. */
    "GET /pulls/:number"(request) {
      const pull = pullOf(request);
      const json = view.pull(pull);
      pull.checking = false;
      return { json };
    },

    async "PATCH /pulls/:number"(request) {
      const pull = pullOf(request);
      const { state, base } = request.json;
      checkLengths(request.json);
      await project.edit(pull, user, request.json);
      if (state) project.setState(pull, state);
      if (base) await project.recheck(Object.assign(pull, { base }), user);
      return { json: view.pull(pull) };
    },

    "GET /pulls/:number/reviews": list("review", view.review),
    "GET /pulls/:number/comments": list("line", view.lineComment),

    /** A reply comes with an empty review of its own. */
    async "POST /pulls/:number/comments/:id/replies"(request) {
      const pull = pullOf(request);
      const isFirstOfThread = ({ kind, id, thread }) => kind === "line" && id === thread && id === Number(request.id);
      const { thread, path, line } = found(pull.comments.find(isFirstOfThread));
      checkLengths(request.json);
      await project.review(pull, user, { comments: [{ body: request.json.body, thread, path, line }] });
      return { status: 201, json: view.lineComment(pull, pull.comments.at(-1)) };
    },

    async "PUT /pulls/:number/merge"(request) {
      const pull = pullOf(request);
      const {
        sha = pull.head,
        merge_method: method,
        commit_title: title,
        commit_message: text = "",
      } = request.json ?? {};
      if (sha !== pull.head) refuse(409, "Head branch was modified. Review and try the merge again.");
      if (project.obstacle(pull)) refuse(405, OBSTACLES[project.obstacle(pull)]);
      if (project.protection?.queue) refuse(405, "Changes must be made through the merge queue");
      await project.merge(pull, user, { squash: method === "squash", message: title && `${title}\n\n${text}` });
      return { json: { sha: pull.mergeCommit, merged: true, message: "Pull Request successfully merged" } };
    },
  };
}
