// What Smithers asks of GitHub, GitLab and Gitea. Whatever is behind this interface keeps three promises:
//
//   - Text that is read comes without what the forge's page hides. Text that is written is made inert, and cut to fit.
//   - A write looks before it acts, and again after a time-out, so to repeat a call repeats nothing on the forge.
//   - To read again what has not changed costs nothing of GitHub's rate limit, even in another process.
//
// A call fails with `FORGE_REFUSED` if a person has to act, and with `FORGE_UNAVAILABLE` if it may work later.

export const FORGE_KINDS = ["github", "gitlab", "gitea"] as const;
export type ForgeKind = (typeof FORGE_KINDS)[number];

export interface ForgeOptions {
  /** A folder of the checkout whose `origin` is on the forge. */
  cwd: string;
  /** Default: what the host's name or its answers show. */
  kind?: ForgeKind;
  /** Logins that count as writers, for where the forge does not tell us. Default: those in `SMITHERS_FORGE_WRITERS`. */
  writers?: readonly string[];
  /** Refuses a token that cannot push and open pull requests. Default: true. */
  mustWrite?: boolean;
  /** Ends every call, and every wait for a rate limit. */
  signal?: AbortSignal;
  /** Hears of a wait for the forge, or of something that it will not tell us, in a sentence or two. */
  onWait?: (notice: string) => void;
}

export interface User {
  id: number;
  login: string;
  /** Set where the forge says so in passing. Ask `isBot`. */
  isApp?: boolean;
}

export interface ForgeIssue {
  number: number;
  url: string;
  title: string;
  body: string;
  state: "open" | "closed";
  author: User;
  labels: string[];
  /** In milliseconds, as are all times here. */
  updatedAt: number;
}

/** The last time that a label was put on. A fresh label has a fresh `id`. */
export interface Labelling {
  id: string;
  by: User;
  at: number;
}

/** The last edit of an issue's title or body. `by` is missing if the account is gone. */
export interface Edit {
  by?: User;
  at: number;
}

/** What we hide in a comment of ours, to know it again. */
export interface Mark {
  /** Letters, digits and `_.:/-`. */
  key: string;
  /** Any JSON of up to 8 kB, such as what a watcher with no store has to remember. Anyone can read it. */
  data?: unknown;
}

export interface Comment {
  /** Unique among the comments and the feedback of one issue or pull request. */
  id: string;
  url: string;
  author: User;
  body: string;
  createdAt: number;
  /** Only on a comment that our own account wrote, through this interface. A person may share that account. */
  mark?: Mark;
}

/** Something said on a pull request: in its conversation, as a review's summary, or on a line. */
export interface Feedback extends Comment {
  kind: "comment" | "review" | "line";
  /** A review's, unless it has been dismissed. Its `body` may be empty. */
  verdict?: "approved" | "changes-requested";
  /** The same for all that is said in one thread. */
  thread?: string;
  resolved: boolean;
  path?: string;
  line?: number;
}

export interface Pull {
  number: number;
  url: string;
  title: string;
  state: "open" | "closed" | "merged";
  author: User;
  draft: boolean;
  branch: string;
  /** The commit at the tip of `branch`. Just after a push, it may still be the one before. */
  head: string;
  /** The branch that it is to be merged into. */
  target: string;
  /** The issue that it was opened for, if Smithers wrote its body. */
  closes?: number;
  /** The forge's opinion, which lags behind a push, and on Gitea is also true while it thinks. Git has the last word. */
  mayConflict: boolean;
  updatedAt: number;
}

export interface PullText {
  title: string;
  body: string;
  /** The one issue that merging it closes. Nothing in `title` or `body` can close another. */
  closes?: number;
}

export interface Job {
  /** The same on every commit, so that a failure can be looked for on the target too. */
  name: string;
  /** `skipped` also covers a failure that is allowed. `stuck` needs a person: it is cancelled, manual or unapproved. */
  state: "passed" | "failed" | "running" | "skipped" | "stuck";
  /** What the job says of itself, in a line or a few. */
  summary: string;
  url?: string;
  /** For `log`. */
  logId?: string;
}

export interface Ci {
  /**
   * `none` until a job has passed, failed or begun. `green` needs every required job, but if none is required, a slow
   * job may have yet to register: the caller waits until `jobs` has stopped growing.
   */
  state: "none" | "running" | "red" | "stuck" | "green";
  jobs: Job[];
  /** The jobs that the target branch requires, by name. */
  required: string[];
}

export type MergeOutcome =
  | { kind: "merged" }
  /** In a merge queue, which may still throw it out. To ask again does no harm. */
  | { kind: "queued" }
  | { kind: "head-moved" }
  /** The forge's rules want the target's latest commit in the branch. */
  | { kind: "behind" }
  /** The forge is still working out whether it can. */
  | { kind: "not-yet" }
  /** In the forge's words: a missing approval, a conflict, a draft, no right to merge. */
  | { kind: "refused"; reason: string };

export type PushOutcome =
  | { kind: "pushed" }
  /** The branch is not where it was expected, and is left as it is. */
  | { kind: "moved" }
  | { kind: "refused"; reason: string };

/** Issues and pull requests are numbered apart on GitLab. */
export type Subject = { issue: number } | { pull: number };

/** One repository on a forge, as `openForge(options)` gives it. */
export interface Forge {
  readonly kind: ForgeKind;
  /** The repository's page. */
  readonly url: string;
  readonly defaultBranch: string;
  /** The token's account. */
  readonly me: User;
  /** The most characters that a body or a comment may be given without being cut. */
  readonly longestText: number;
  /** A signature that takes the token to make. A CI job's own token, and so its signature, is new in each job. */
  sign(text: string): string;

  /** The open issues with this label, oldest first. */
  issues(label: string): Promise<ForgeIssue[]>;
  /** The closed ones that have changed since a time. */
  closedIssues(label: string, since: number): Promise<ForgeIssue[]>;
  /** Undefined if there is none, or the number is a pull request's. */
  issue(number: number): Promise<ForgeIssue | undefined>;
  labelling(issue: ForgeIssue, label: string): Promise<Labelling | undefined>;
  /** Undefined if it was never edited. */
  lastEdit(issue: ForgeIssue): Promise<Edit | undefined>;
  /** Whether `lastEdit` misses edits to the body, as on Gitea unless the repository is public. */
  hidesEdits(issue: ForgeIssue): Promise<boolean>;
  /** The issues of this repository, open or closed, that the forge says block this one. */
  blockers(issue: ForgeIssue): Promise<number[]>;

  /** False if in doubt. */
  canWrite(user: User): Promise<boolean>;
  isBot(user: User): Promise<boolean>;

  /** An issue's, oldest first, whoever wrote them. */
  comments(issue: number): Promise<Comment[]>;
  /**
   * Writes our comment with this key, edits it if it says something else, and otherwise does nothing. With `over`, one
   * that hides other data than that is left as it is. Gives the comment that stands, which may be another process's.
   */
  putComment(on: Subject, text: string, mark: Mark, over?: Pick<Mark, "data">): Promise<Comment>;

  /** The open pull request from this branch of the repository itself, never a fork's or an outsider's, or else the newest. */
  findPull(branch: string): Promise<Pull | undefined>;
  pull(number: number): Promise<Pull>;
  /** If `findPull` has one, even a closed one, that is the answer, and nothing is written. */
  openPull(pull: PullText & { branch: string; target: string }): Promise<Pull>;
  /** Writes only if something differs. Boxes that are ticked stay so. */
  editPull(number: number, change: Partial<PullText> & { target?: string }): Promise<void>;
  /** Oldest first, whoever wrote it, with our own replies. */
  feedback(pull: Pull): Promise<Feedback[]>;
  /** In its thread if it has one, and otherwise in the conversation. Once for each key. */
  reply(pull: Pull, to: Feedback, text: string, mark: Mark): Promise<void>;

  /** For `pull.head` and no earlier commit. */
  ci(pull: Pull): Promise<Ci>;
  /** For the tip of a branch. */
  branchCi(branch: string): Promise<Ci>;
  /** The end of a job's log, without colours or secrets, or its summary if it has none. It is untrusted text. */
  log(job: Job): Promise<string>;
  /** Merges only if `commit` is the head. It never arms an auto-merge, and enqueues only where a queue is required. */
  merge(pull: Pull, commit: string): Promise<MergeOutcome>;

  /** The names of the branches that begin so. */
  branches(prefix: string): Promise<string[]>;
  /** Brings a branch's commits into the checkout's repository, and gives its tip. Undefined if there is no such branch. */
  fetch(branch: string): Promise<string | undefined>;
  /**
   * Moves a branch to `commit`, by force if need be, but only from `expected`: its tip, or undefined for a new branch.
   * A branch that is at `commit` already counts as pushed.
   */
  push(commit: string, branch: string, expected: string | undefined): Promise<PushOutcome>;
  /** Does brief work while nobody else, on any machine, does under this name. `holder` is the same after a crash. */
  inTurn<T>(name: string, holder: string, work: () => Promise<T>): Promise<T>;
}
