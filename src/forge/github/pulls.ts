import { z } from "zod";
import { anything, type PullAdapter, saidIn } from "../adapter.ts";
import type { Feedback, MergeOutcome, Pull } from "../forge.ts";
import { type Api, statusOf } from "../http/api.ts";
import { rulesOf } from "./rules.ts";
import { comment, isFromFork, pull, review, toComment, toPull, toReview } from "./shapes.ts";

const lineComment = comment.extend({
  path: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
  in_reply_to_id: z.number().nullish(),
});

const VERDICTS: Record<string, Feedback["verdict"]> = { APPROVED: "approved", CHANGES_REQUESTED: "changes-requested" };

const ofPull = (fields: string, more = "") => `query($owner: String!, $name: String!, $number: Int!${more}) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { ${fields} } }
}`;
const inPull = <T>(shape: z.ZodType<T>) => z.object({ repository: z.object({ pullRequest: shape }) });

const THREADS = ofPull(
  `reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor } nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
  }`,
  ", $after: String",
);
const firstComments = z.object({
  nodes: z.array(z.object({ fullDatabaseId: z.union([z.string(), z.number()]).nullable() })),
});
const threads = z.object({
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  nodes: z.array(z.object({ isResolved: z.boolean(), comments: firstComments })),
});

const ENQUEUE = `mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;

export function githubPulls(api: Api, repository: { owner: string; name: string }, methods: string[]) {
  /** By the id of each one's first comment. */
  async function resolvedThreads(number: number, version: string, after?: string | null): Promise<string[]> {
    const shape = inPull(z.object({ reviewThreads: threads }));
    const answer = await api.graphql(THREADS, { ...repository, number, after }, shape, version);
    const { nodes, pageInfo } = answer.repository.pullRequest.reviewThreads;
    const ids = nodes.flatMap(({ isResolved, comments }) => (isResolved ? `${comments.nodes[0]?.fullDatabaseId}` : []));
    return pageInfo.hasNextPage ? [...ids, ...(await resolvedThreads(number, version, pageInfo.endCursor))] : ids;
  }

  async function enqueue({ number }: Pull, head: string): Promise<MergeOutcome> {
    const shape = inPull(z.object({ id: z.string(), isInMergeQueue: z.boolean() }));
    const answer = await api.graphql(ofPull("id isInMergeQueue"), { ...repository, number }, shape);
    const { id, isInMergeQueue } = answer.repository.pullRequest;
    if (!isInMergeQueue) await api.graphql(ENQUEUE, { id, head }, anything);
    return { kind: "queued" };
  }

  async function mergeBy([method, ...others]: string[], pull: Pull, sha: string): Promise<MergeOutcome> {
    try {
      await api.write("PUT", `/pulls/${pull.number}/merge`, { sha, merge_method: method }, anything);
      return { kind: "merged" };
    } catch (error) {
      if (statusOf(error) === 409) return { kind: "head-moved" };
      const said = saidIn(error);
      if (/base branch was modified|already in progress/i.test(said)) return { kind: "not-yet" };
      // A branch's protection can ask for a queue, or forbid a method, and only an administrator may read it.
      if (/merge queue/i.test(said)) return enqueue(pull, sha);
      if (others.length > 0 && /(merges|commits) are not allowed|not contain merge commits/i.test(said)) {
        return mergeBy(others, pull, sha);
      }
      throw error;
    }
  }

  return {
    async pulls(branch) {
      const all = await api.list("/pulls", pull, { head: `${repository.owner}:${branch}`, state: "all" });
      return all.filter((each) => !isFromFork(each)).map(toPull);
    },
    async reviews({ number, updatedAt }) {
      const reviews = await api.list(`/pulls/${number}/reviews`, review);
      const lines = await api.list(`/pulls/${number}/comments`, lineComment);
      const version = `${updatedAt} ${lines.length} ${lines.at(-1)?.id}`;
      const resolved = new Set(lines.length > 0 ? await resolvedThreads(number, version) : []);
      const summaries = reviews
        .filter(({ state }) => state !== "PENDING")
        .map((each) => ({ ...toReview(each), verdict: VERDICTS[each.state], resolved: each.state === "DISMISSED" }));
      const onLines = lines.map((each): Feedback => {
        const thread = `${each.in_reply_to_id ?? each.id}`;
        const place = { path: each.path, line: each.line ?? each.original_line ?? undefined };
        return {
          ...toComment(each),
          ...place,
          id: `line-${each.id}`,
          kind: "line",
          thread,
          resolved: resolved.has(thread),
        };
      });
      return [...summaries, ...onLines];
    },
    replyInThread: ({ number }, thread, body) =>
      api.write("POST", `/pulls/${number}/comments/${thread}/replies`, { body }, anything),
    async merge(wanted, commit) {
      const hasQueue = (await rulesOf(api, wanted.target)).some(({ type }) => type === "merge_queue");
      if (hasQueue) return enqueue(wanted, commit);
      const { mergeable, mergeable_state } = await api.get(`/pulls/${wanted.number}`, pull);
      if (mergeable_state === "behind") return { kind: "behind" };
      return mergeable === null ? { kind: "not-yet" } : mergeBy(methods, wanted, commit);
    },
  } satisfies Partial<PullAdapter>;
}
