// GitLab's routes for issues, and for the notes on issues and merge requests.
import { pager, refuse } from "../fake/http.ts";
import { notesOn, stateOf, time } from "./views.ts";

export const page = pager(20);
export const found = (thing) => thing ?? refuse(404, "404 Not found");

const LIMITS = { title: 255, description: 1_048_576, body: 1_000_000 };

export function checkLengths(json) {
  for (const [field, limit] of Object.entries(LIMITS)) {
    if ([...(json[field] ?? "")].length > limit)
      refuse(400, { [field]: [`is too long (maximum is ${limit} characters)`] });
  }
}

/** In every state and newest first, unless the query says otherwise. */
export function listed(things, { state = "all", order_by: order, sort = "desc", updated_after: after }) {
  const kept = things.filter(
    (thing) => ["all", stateOf(thing)].includes(state) && !(thing.updatedAt < Date.parse(after)),
  );
  kept.sort((a, b) => (order === "updated_at" && a.updatedAt - b.updatedAt) || a.id - b.id);
  return sort === "asc" ? kept : kept.reverse();
}

export async function postNote(project, view, user, subject, json, fields) {
  checkLengths(json);
  const note = await project.comment(subject, user, json.body, fields);
  // Nothing is left of a note that was all quick actions.
  return note.body ? { status: 201, json: view.note(subject, note) } : { status: 202, json: { commands_changes: {} } };
}

function noteRoutes(project, view, user, collection, find) {
  const notes = `/${collection}/:number/notes`;

  function ownNote(request) {
    const subject = found(find(request.number));
    const note = found(notesOn(subject).find(({ id }) => id === Number(request.id)));
    return note.author === user ? [subject, note] : refuse(403, "403 Forbidden");
  }

  return {
    [`GET ${notes}`](request) {
      const subject = found(find(request.number));
      return page(request, listed(notesOn(subject), request.query), (items) =>
        items.map((note) => view.note(subject, note)),
      );
    },
    [`POST ${notes}`]: ({ number, json }) => postNote(project, view, user, found(find(number)), json),
    async [`PUT ${notes}/:id`](request) {
      const [subject, note] = ownNote(request);
      checkLengths(request.json);
      await project.editComment(subject, note, user, request.json.body);
      return { json: view.note(subject, note) };
    },
    [`DELETE ${notes}/:id`](request) {
      project.deleteComment(...ownNote(request));
      return { status: 204 };
    },
  };
}

export function issueRoutes(project, view, user) {
  const issueOf = ({ number }) => found(project.issue(number));
  const linked = (type) => (other) => ({ ...view.issue(other), issue_link_id: other.id, link_type: type });

  return {
    ...noteRoutes(project, view, user, "issues", project.issue),
    ...noteRoutes(project, view, user, "merge_requests", project.pull),

    "GET /issues"(request) {
      const wanted = request.query.labels?.split(",") ?? [];
      const issues = project.issues.filter(({ labels }) => wanted.every((label) => labels.includes(label)));
      return page(request, listed(issues, request.query), (items) => items.map(view.issue));
    },
    "GET /issues/:number": (request) => ({ json: view.issue(issueOf(request)) }),

    "GET /issues/:number/resource_label_events"(request) {
      const issue = issueOf(request);
      const events = issue.events.map(({ id, by, label, added, at }) => ({
        ...{ id, user: view.user(by), created_at: time(at), resource_type: "Issue", resource_id: issue.id },
        label: { id: 1, name: label },
        action: added ? "add" : "remove",
      }));
      return page(request, events);
    },

    /** A link shows from both of its ends. */
    "GET /issues/:number/links"(request) {
      const issue = issueOf(request);
      const blocked = project.issues.filter(({ blockers }) => blockers.includes(issue));
      return { json: [...issue.blockers.map(linked("is_blocked_by")), ...blocked.map(linked("blocks"))] };
    },
  };
}

/** Only GraphQL tells who edited a description. */
export function graphqlRoot(project) {
  function workItem({ lastEdit }) {
    const description = {
      __typename: "WorkItemWidgetDescription",
      lastEditedAt: lastEdit ? time(lastEdit.at).replace(/\.\d+/, "") : null,
      lastEditedBy: lastEdit ? { id: `gid://gitlab/User/${lastEdit.by.id}`, username: lastEdit.by.login } : null,
    };
    return { widgets: [{ __typename: "WorkItemWidgetAssignees" }, description] };
  }
  return { project: { workItems: ({ iid }) => ({ nodes: [project.issue(iid) ?? []].flat().map(workItem) }) } };
}
