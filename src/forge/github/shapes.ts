// GitHub's issues, comments and pull requests. Gitea copied their shapes and their paths.
import { z } from "zod";
import { anything, type IssueAdapter, NOBODY, type PullAdapter, type WholePull } from "../adapter.ts";
import type { Comment, ForgeIssue, Subject, User } from "../forge.ts";
import { type Api, unless } from "../http/api.ts";

export const user = z.object({ id: z.number(), login: z.string(), type: z.string().optional() });

export function toUser(given: z.infer<typeof user> | null | undefined): User {
  return given ? { id: given.id, login: given.login, ...(given.type === "Bot" && { isApp: true }) } : NOBODY;
}

const posted = { html_url: z.string(), body: z.string().nullish(), user: user.nullable() };

export const issue = z.object({
  ...posted,
  number: z.number(),
  title: z.string(),
  state: z.string(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() })])).nullable(),
  updated_at: z.string(),
  pull_request: z.object({}).nullish(),
});

export function toIssue(given: z.infer<typeof issue>): ForgeIssue {
  return {
    number: given.number,
    url: given.html_url,
    title: given.title,
    body: given.body ?? "",
    state: given.state === "open" ? "open" : "closed",
    author: toUser(given.user),
    labels: (given.labels ?? []).map((label) => (typeof label === "string" ? label : label.name)),
    updatedAt: Date.parse(given.updated_at),
  };
}

export const comment = z.object({ ...posted, id: z.number(), created_at: z.string() });

export function toComment({ id, html_url, user, body, created_at }: z.infer<typeof comment>): Comment {
  return { id: `${id}`, url: html_url, author: toUser(user), body: body ?? "", createdAt: Date.parse(created_at) };
}

export const review = z.object({
  ...posted,
  id: z.number(),
  state: z.string(),
  submitted_at: z.string().nullish(),
});

export function toReview(given: z.infer<typeof review>) {
  const said = toComment({ ...given, created_at: given.submitted_at ?? "" });
  return { ...said, id: `review-${given.id}`, kind: "review", resolved: false } as const;
}

const end = z.object({
  ref: z.string(),
  label: z.string().nullish(),
  sha: z.string(),
  repo: z.object({ id: z.number() }).nullish(),
});

export const pull = z.object({
  ...posted,
  number: z.number(),
  title: z.string(),
  state: z.string(),
  draft: z.boolean().optional(),
  merged_at: z.string().nullish(),
  mergeable: z.boolean().nullish(),
  mergeable_state: z.string().optional(),
  head: end,
  base: end,
  updated_at: z.string(),
});
export type GivenPull = z.infer<typeof pull>;

export const isFromFork = ({ head, base }: GivenPull) => head.repo?.id !== base.repo?.id;

export function toPull(given: GivenPull): WholePull {
  const { number, title, head } = given;
  const isOpen = given.state === "open";
  return {
    number,
    url: given.html_url,
    title,
    body: given.body ?? "",
    state: isOpen ? "open" : given.merged_at ? "merged" : "closed",
    author: toUser(given.user),
    draft: given.draft ?? false,
    // Once the branch is deleted, Gitea has its name only in the label.
    branch: head.ref.startsWith("refs/pull/") ? (head.label ?? head.ref) : head.ref,
    head: head.sha,
    target: given.base.ref,
    mayConflict: isOpen && given.mergeable === false,
    updatedAt: Date.parse(given.updated_at),
  };
}

/** Who did something to an issue, and when. */
export const toAct = (by: z.infer<typeof user> | null | undefined, at: string) => ({
  by: toUser(by),
  at: Date.parse(at),
});

type Shared = Omit<IssueAdapter, "issues" | "labelling" | "edits" | "blockers"> &
  Pick<PullAdapter, "pull" | "addPull" | "editPull">;

export function sharedCalls(api: Api): Shared {
  const commentsOn = (on: Subject) => `/issues/${"issue" in on ? on.issue : on.pull}/comments`;
  return {
    async issue(number) {
      const found = await unless([404, 410], api.get(`/issues/${number}`, issue));
      // An issue that was moved answers from its new repository, under another number.
      return found?.number === number && !found.pull_request ? toIssue(found) : undefined;
    },
    comments: async (on) => (await api.list(commentsOn(on), comment)).map(toComment),
    addComment: async (on, body) => toComment(await api.write("POST", commentsOn(on), { body }, comment)),
    editComment: async (_, id, body) =>
      toComment(await api.write("PATCH", `/issues/comments/${id}`, { body }, comment)),
    deleteComment: (_, id) => api.write("DELETE", `/issues/comments/${id}`, undefined, anything),
    pull: async (number) => toPull(await api.get(`/pulls/${number}`, pull)),
    addPull: async ({ title, body, branch, target }) =>
      toPull(await api.write("POST", "/pulls", { title, body, head: branch, base: target }, pull)),
    editPull: (number, { target, ...text }) =>
      api.write("PATCH", `/pulls/${number}`, { ...text, base: target }, anything),
  };
}
