import { z } from "zod";
import { NOBODY, type WholePull } from "../adapter.ts";
import type { Comment, ForgeIssue, User } from "../forge.ts";

export const user = z.object({ id: z.number(), username: z.string() });

export const toUser = (given: z.infer<typeof user> | null | undefined): User =>
  given ? { id: given.id, login: given.username } : NOBODY;

const item = z.object({
  iid: z.number(),
  web_url: z.string(),
  title: z.string(),
  description: z.string().nullish(),
  state: z.string(),
  author: user.nullable(),
  updated_at: z.string(),
});

const toItem = ({ iid, web_url, title, description, author, updated_at }: z.infer<typeof item>) => ({
  number: iid,
  url: web_url,
  title,
  body: description ?? "",
  author: toUser(author),
  updatedAt: Date.parse(updated_at),
});

export const issue = item.extend({ labels: z.array(z.string()) });

export function toIssue(given: z.infer<typeof issue>): ForgeIssue {
  return { ...toItem(given), state: given.state === "opened" ? "open" : "closed", labels: given.labels };
}

export const pipeline = z.object({
  id: z.number(),
  project_id: z.number().optional(),
  sha: z.string(),
  ref: z.string().nullish(),
  status: z.string(),
  web_url: z.string().optional(),
});

export const mergeRequest = item.extend({
  draft: z.boolean().optional(),
  source_branch: z.string(),
  target_branch: z.string(),
  source_project_id: z.number().nullable(),
  sha: z.string().nullable(),
  has_conflicts: z.boolean().optional(),
  detailed_merge_status: z.string().optional(),
  head_pipeline: pipeline.nullish(),
});

export function toPull(given: z.infer<typeof mergeRequest>): WholePull {
  return {
    ...toItem(given),
    // It is "locked" while it is being merged.
    state: given.state === "merged" || given.state === "closed" ? given.state : "open",
    draft: given.draft ?? false,
    branch: given.source_branch,
    head: given.sha ?? "",
    target: given.target_branch,
    mayConflict: given.has_conflicts ?? false,
  };
}

export const note = z.object({
  id: z.number(),
  type: z.string().nullish(),
  body: z.string(),
  author: user.nullable(),
  created_at: z.string(),
  system: z.boolean(),
  internal: z.boolean().nullish(),
  confidential: z.boolean().nullish(),
  resolved: z.boolean().nullish(),
  position: z
    .object({ new_path: z.string().nullish(), new_line: z.number().nullish(), old_line: z.number().nullish() })
    .nullish(),
});
export type Note = z.infer<typeof note>;

/** GitLab's own record of events is among the notes. What a model reads may be published, so internal ones are left out. */
export const isSaidOpenly = ({ system, internal, confidential }: Note) => !system && !internal && !confidential;

export function toComment({ id, body, author, created_at }: Note, page: string): Comment {
  return { id: `${id}`, url: `${page}#note_${id}`, author: toUser(author), body, createdAt: Date.parse(created_at) };
}
