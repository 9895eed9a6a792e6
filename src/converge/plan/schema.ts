// A plan: the input of a convergence, and the output of its first task.
import { z } from "zod";
import { FORGE_KINDS } from "../../forge/forge.ts";
import { feedbackSchema } from "../feedback.ts";
import { issueSchema } from "../issues/issue.ts";
import { stageOptions } from "../options.ts";

import type { Earlier } from "../records.ts";

/** How an issue begins from a commit that exists already. */
const openingSchema = z.object({
  /** The given commit, or its merge with the base, which has markers in `conflicts`. */
  from: z.string(),
  parents: z.array(z.string()),
  conflicts: z.array(z.string()),
  kind: z.enum(["work", "merge"]),
  feedback: feedbackSchema.optional(),
});
export type Opening = z.infer<typeof openingSchema>;

/** Fixed before any agent starts. It holds no path of this machine, so any clone of the repository can serve it. */
export const planSchema = z.object({
  /** Keeps this convergence's folders, refs and branches apart from all others. */
  key: z.string().regex(/^\w+$/),
  issues: z.array(issueSchema),
  /** By the id of each issue that an earlier run has proven. */
  earlier: z.record(z.string(), z.custom<Earlier>()).optional(),
  base: z.string().regex(/^[0-9a-f]+$/),
  /** By the id of each issue that does not begin from the base. */
  openings: z.record(z.string(), openingSchema).optional(),
  /** Where in the repository the checks run: empty, or with a slash at its end. */
  folder: z.string(),
  /** Labels. A workflow may bring agents of its own in their place. */
  workers: z.array(z.string()),
  reviewers: z.array(z.string()),
  /** Absent if there is no tester. */
  testers: z.array(z.string()).optional(),
  /** The user gave the reviewers, so their order stays. Otherwise they are put in order for each review. */
  choseReviewers: z.boolean(),
  review: z.boolean(),
  maxRounds: z.number().int().min(1),
  checkTimeoutMs: z.number().positive(),
  /** For an issue with no set-up: a change that brings the first dependency gets the usual install command. */
  infersSetup: z.boolean(),
  /** What may be written to besides a workspace. */
  writable: z.array(z.string()),
  /** The names of variables that are passed on. */
  env: z.array(z.string()).optional(),
  /** What each workspace gets besides the commit's files. Both paths are from the top of the checkout. */
  copy: z.array(z.object({ from: z.string(), to: z.string() })).optional(),
  /** Dependencies that lie outside the repository, as `../lib.tgz` does. */
  outside: z.array(z.string()).optional(),
  services: z.array(z.string()).optional(),
  /** If set, the only hosts that are reachable besides the agents' models, the services and the registries. */
  hosts: z.array(z.string()).optional(),
  ...stageOptions.shape,
  /** There is no worker: each opening is proven as it is, and gets no branch. */
  verifies: z.boolean().optional(),
  /** The branch that the checkout was on. */
  startedOn: z.string().optional(),
  /** The branch that converged issues land on. */
  mergeInto: z.string().optional(),
  /** Where pull requests are opened: the repository's page, and the branch that they go into. */
  pulls: z
    .object({ forge: z.enum(FORGE_KINDS), url: z.string(), target: z.string(), redo: z.boolean().optional() })
    .optional(),
  /** Its commits are bound for a forge, so their messages are made inert, and no agent inherits the forge's token. */
  usesForge: z.boolean().optional(),
  /** The git remote through which machines share commits. */
  remote: z.string().optional(),
  /** What the user should know before the work starts. */
  notices: z.array(z.string()),
});
export type Plan = z.infer<typeof planSchema>;
