// GitHub's routes for issues and their comments. A pull request is an issue too.
import { pager, refuse } from "../fake/http.ts";

export const page = pager(30);
export const found = (thing) => thing ?? refuse(404, "Not Found");
export const invalid = (error) =>
  refuse(422, "Validation Failed", {
    documentation_url: "https://docs.github.com/rest",
    errors: [{ code: "custom", ...error }],
  });

export function checkLengths({ title, body }) {
  for (const [field, text, limit] of [
    ["title", title, 256],
    ["body", body, 65_536],
  ]) {
    if ([...(text ?? "")].length > limit)
      invalid({ field, message: `${field} is too long (maximum is ${limit} characters)` });
  }
}

/** Open and newest first, unless the query says otherwise. */
export function listed(subjects, { state = "open", sort = "created", direction = "desc" }) {
  const kept = subjects.filter((subject) => state === "all" || (subject.state === "open") === (state === "open"));
  kept.sort((a, b) => (sort === "updated" && a.updatedAt - b.updatedAt) || a.number - b.number);
  return direction === "asc" ? kept : kept.reverse();
}

export const since = (things, query) =>
  things.filter(({ updatedAt }) => !query.since || updatedAt >= Date.parse(query.since));

export function issueRoutes(project, view, user) {
  const all = () => [...project.issues, ...project.pulls];
  const subjectOf = ({ number }) => found(project.issue(number) ?? project.pull(number));
  const conversation = (subject) => subject.comments.filter(({ kind }) => kind === "comment");

  function commentOf(request) {
    const isIt = ({ id }) => id === Number(request.id);
    const subject = found(all().find((subject) => conversation(subject).some(isIt)));
    return [subject, subject.comments.find(isIt)];
  }

  return {
    "GET /issues"(request) {
      const wanted = request.query.labels?.toLowerCase().split(",") ?? [];
      const has = ({ labels }) => wanted.every((name) => labels.some((label) => label.toLowerCase() === name));
      return page(request, listed(since(all(), request.query).filter(has), request.query), (items) =>
        items.map(view.issue),
      );
    },
    "GET /issues/:number": (request) => ({ json: view.issue(subjectOf(request)) }),
    "GET /issues/:number/events": (request) => page(request, subjectOf(request).events.map(view.event)),
    "GET /issues/:number/dependencies/blocked_by": (request) =>
      page(request, subjectOf(request).blockers.map(view.issue)),

    "GET /issues/:number/comments"(request) {
      const subject = subjectOf(request);
      const comments = since(conversation(subject), request.query);
      return page(request, comments, (items) => items.map((comment) => view.comment(subject, comment)));
    },
    async "POST /issues/:number/comments"(request) {
      const subject = subjectOf(request);
      checkLengths(request.json);
      return { status: 201, json: view.comment(subject, await project.comment(subject, user, request.json.body)) };
    },
    async "PATCH /issues/comments/:id"(request) {
      const [subject, comment] = commentOf(request);
      checkLengths(request.json);
      await project.editComment(subject, comment, user, request.json.body);
      return { json: view.comment(subject, comment) };
    },
    "DELETE /issues/comments/:id"(request) {
      project.deleteComment(...commentOf(request));
      return { status: 204 };
    },
  };
}
