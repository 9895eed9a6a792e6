import { z } from "zod";
import { anything, inPath, type PullAdapter, saidIn } from "../adapter.ts";
import type { Feedback } from "../forge.ts";
import {
  comment,
  type GivenPull,
  isFromFork,
  pull,
  review,
  toComment,
  toPull,
  toReview,
  user,
} from "../github/shapes.ts";
import { type Api, unless } from "../http/api.ts";

const ownReview = review.extend({ dismissed: z.boolean(), comments_count: z.number() });
const lineComment = comment.extend({
  path: z.string(),
  /** The line in the new file, or 0 if the comment is on a line of the old one. */
  position: z.number(),
  original_position: z.number(),
  resolver: user.nullish(),
});

const VERDICTS: Record<string, Feedback["verdict"]> = { APPROVED: "approved", REQUEST_CHANGES: "changes-requested" };
/** Gitea cannot list by branch, and a busy repository has thousands that are closed. */
const CLOSED_PAGES = 4;

/** Gitea has no threads, and shows together what is said on one line. */
const threadOf = ({ position, original_position, path }: z.infer<typeof lineComment>) =>
  `${position}:${original_position}:${path}`;

export function giteaPulls(api: Api, defaultBranch: string, style: string) {
  async function linesOf(number: number, reviewId: number): Promise<Feedback[]> {
    const lines = await api.get(`/pulls/${number}/reviews/${reviewId}/comments`, z.array(lineComment));
    const resolved = new Set(lines.filter(({ resolver }) => resolver).map(threadOf));
    return lines.map((each) => ({
      ...toComment(each),
      id: `line-${each.id}`,
      kind: "line",
      thread: threadOf(each),
      resolved: resolved.has(threadOf(each)),
      path: each.path,
      line: each.position || each.original_position,
    }));
  }

  return {
    async pulls(branch) {
      const ours = (all: (GivenPull | null | undefined)[]) =>
        all.flatMap((each) => (each && !isFromFork(each) ? toPull(each) : [])).filter((each) => each.branch === branch);
      const open = ours(await api.list("/pulls", pull.nullable(), { state: "open" }));
      if (open.length > 0) return open;
      let read = 0;
      for await (const page of api.pages("/pulls", pull.nullable(), { state: "closed", sort: "recentupdate" })) {
        if (ours(page).length > 0) return ours(page);
        if (++read < CLOSED_PAGES) continue;
        // This gives any one of them, which is why it comes last.
        return ours([
          await unless([404], api.get(`/pulls/${encodeURIComponent(defaultBranch)}/${inPath(branch)}`, pull)),
        ]);
      }
      return [];
    },
    async reviews({ number }) {
      const all = await api.list(`/pulls/${number}/reviews`, ownReview);
      const each = all
        .filter(({ state }) => state !== "PENDING" && state !== "REQUEST_REVIEW")
        .map(async (one) => [
          { ...toReview(one), verdict: one.dismissed ? undefined : VERDICTS[one.state], resolved: one.dismissed },
          ...(one.comments_count > 0 ? await linesOf(number, one.id) : []),
        ]);
      return (await Promise.all(each)).flat();
    },
    replyInThread({ number }, thread, body) {
      const [line, oldLine, ...path] = thread.split(":");
      const comments = [{ body, path: path.join(":"), new_position: Number(line), old_position: Number(oldLine) }];
      return api.write("POST", `/pulls/${number}/reviews`, { event: "COMMENT", comments }, anything);
    },
    async merge({ number }, commit) {
      try {
        await api.write("POST", `/pulls/${number}/merge`, { Do: style, head_commit_id: commit }, anything);
        return { kind: "merged" };
      } catch (error) {
        if (/head out of date/i.test(saidIn(error))) return { kind: "head-moved" };
        if (/behind the base/i.test(saidIn(error))) return { kind: "behind" };
        if (/try again later|push out of date/i.test(saidIn(error))) return { kind: "not-yet" };
        throw error;
      }
    },
  } satisfies Partial<PullAdapter>;
}
