// What GitHub tells only through GraphQL: who edited, which threads are resolved, and the merge queue.
import { connection } from "../fake/graphql.ts";
import { refuse } from "../fake/http.ts";
import { OBSTACLES } from "./pulls.ts";
import { identified, time } from "./views.ts";

const nodeId = ({ id }) => identified(id).node_id;

/** Unlike REST, it leaves "[bot]" off a bot's login. */
const actor = ({ id, login, isBot }) => ({
  __typename: isBot ? "Bot" : "User",
  login: login.replace("[bot]", ""),
  databaseId: id,
});

const issueNode = ({ lastEdit }) => ({
  lastEditedAt: lastEdit ? time(lastEdit.at) : null,
  editor: lastEdit ? actor(lastEdit.by) : null,
});

function pullNode(pull) {
  const lines = pull.comments.filter(({ kind }) => kind === "line");
  const threads = lines
    .filter(({ id, thread }) => id === thread)
    .map((first) => {
      const comments = lines.filter(({ thread }) => thread === first.id);
      const nodes = comments.map(({ id }) => ({ databaseId: id, fullDatabaseId: String(id) }));
      return {
        isResolved: Boolean(first.resolved),
        isOutdated: first.commit !== pull.head,
        comments: (paging) => connection(nodes, paging),
      };
    });
  return { id: nodeId(pull), isInMergeQueue: pull.queued, reviewThreads: (paging) => connection(threads, paging) };
}

/** A refusal here becomes one of the `errors` of an answer whose status is 200. */
export function graphqlRoot(project, user) {
  const missing = (number) =>
    refuse(404, `Could not resolve to a node with the number of ${number}.`, { type: "NOT_FOUND" });
  const unprocessable = (message) => refuse(422, message, { type: "UNPROCESSABLE" });
  return {
    viewer: { login: user.login, databaseId: user.id },
    repository: {
      issue: ({ number }) => issueNode(project.issue(number) ?? missing(number)),
      pullRequest: ({ number }) => pullNode(project.pull(number) ?? missing(number)),
    },
    enqueuePullRequest({ input: { pullRequestId, expectedHeadOid } }) {
      const pull = project.pulls.find((pull) => nodeId(pull) === pullRequestId) ?? missing(pullRequestId);
      if (!project.protection?.queue) unprocessable("No merge queue found for branch 'main'");
      if ((expectedHeadOid ?? pull.head) !== pull.head)
        unprocessable("Expected head oid does not match the current head oid");
      if (project.obstacle(pull)) unprocessable(OBSTACLES[project.obstacle(pull)]);
      pull.queued = true;
      return { mergeQueueEntry: { id: `Q_${pull.id}` } };
    },
  };
}
