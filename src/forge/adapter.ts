// What differs between forges. An adapter translates and no more: `careful-forge.ts` keeps the interface's promises.
import { z } from "zod";
import { SmithersError } from "../system/errors.ts";
import { refused } from "./failure.ts";
import type {
  Ci,
  Comment,
  Edit,
  Feedback,
  Forge,
  ForgeIssue,
  ForgeOptions,
  MergeOutcome,
  Pull,
  Subject,
  User,
} from "./forge.ts";
import { type Api, unless } from "./http/api.ts";
import type { Cache } from "./http/cache.ts";
import type { Transport } from "./http/transport.ts";
import type { Place } from "./remote.ts";
import type { Token } from "./token.ts";

export interface Connection extends Place {
  token: Token;
  cache: Cache;
  options: ForgeOptions;
}

export type WholePull = Pull & { body: string };
export type Checks = Omit<Ci, "state">;

export interface IssueAdapter extends Pick<Forge, "issue" | "labelling" | "blockers"> {
  /** The open ones or, with a time, the closed ones that have changed since. */
  issues(label: string, closedSince?: string): Promise<ForgeIssue[]>;
  /** The last edit of the title, and that of the body. */
  edits(issue: ForgeIssue): Promise<(Edit | undefined)[]>;
  hidesEdits?(issue: ForgeIssue): Promise<boolean>;
  comments(on: Subject): Promise<Comment[]>;
  addComment(on: Subject, body: string): Promise<Comment>;
  editComment(on: Subject, id: string, body: string): Promise<Comment>;
  deleteComment(on: Subject, id: string): Promise<unknown>;
}

export interface PullAdapter {
  /** From this branch of the repository itself. Closed ones may be left out if one is open. */
  pulls(branch: string): Promise<WholePull[]>;
  pull(number: number): Promise<WholePull>;
  addPull(pull: Pick<WholePull, "title" | "body" | "branch" | "target">): Promise<WholePull>;
  editPull(number: number, change: Partial<Pick<WholePull, "title" | "body" | "target">>): Promise<unknown>;
  /** Reviews and threads, in any order. What `comments` gives too has the same id here. */
  reviews(pull: Pull): Promise<Feedback[]>;
  replyInThread(pull: Pull, thread: string, body: string): Promise<unknown>;
  /** A refusal may be thrown as it comes. */
  merge(pull: Pull, commit: string): Promise<MergeOutcome>;
}

export interface CiAdapter {
  checks(pull: Pull): Promise<Checks>;
  branchChecks(branch: string): Promise<Checks>;
  log(id: string): Promise<string | undefined>;
}

export interface Adapter
  extends IssueAdapter,
    PullAdapter,
    CiAdapter,
    Pick<Forge, "defaultBranch" | "me" | "longestText" | "canWrite"> {
  transport: Transport;
  /** As the forge spells it today: a repository that was renamed still answers to its old name. */
  path: string;
  /** Gitea lets a reader begin a push too, to propose a change. */
  isReader?: boolean;
  isBot?(user: User): Promise<boolean>;
}

/** Stands for an account that has been deleted. */
export const NOBODY: User = { id: -1, login: "ghost" };

export const anything = z.unknown();

export const sameName = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();

/** Each forge takes the slashes of a branch's name as they are, except GitLab. */
export const inPath = (branch: string) => branch.split("/").map(encodeURIComponent).join("/");

/** The forge's own words, if `error` is its refusal. */
export const saidIn = (error: unknown) => (SmithersError.is(error) ? `${error.details.said ?? ""}` : "");

export async function readRepository<T>(api: Api, at: string, shape: z.ZodType<T>, { site, path, token }: Connection) {
  const found = await unless([404], api.get(at, shape));
  if (found) return found;
  throw refused(
    `${site} has no repository ${path} that ${token.source} may see. Check origin's address. ${token.needs}`,
  );
}

export function lacksScope({ token }: Connection, scope: string): SmithersError {
  return refused(`${token.source} lacks the scope ${scope}. Make a new one. ${token.needs}`);
}
