// What a person can do about an issue of a convergence: have it revised, merge it, propose it or give it up.
import { z } from "zod";
import { FORGE_KINDS } from "../forge/forge.ts";
import { by, operation, runId } from "./operation.ts";

/** A page or an agent gets an answer in this time, and then follows the issue. */
const WAIT_MS = 10_000;

const comment = z.strictObject({
  path: z.string().describe("As the diff names the file"),
  line: z.int().min(1),
  side: z.enum(["new", "old"]).optional().describe("old for a line that was removed. Default: new"),
  text: z.string(),
});

export const revise = operation(
  "Gives the user's feedback on an issue's change, or their answer to its worker's question. " +
    "The change gets more rounds on the same branch, and is proven again. It returns at once.",
  {
    runId,
    text: z.string().optional().describe("What should change, or the answer. Needed unless there are comments"),
    comments: z.array(comment).optional().describe("On lines of the diff"),
    commit: z
      .string()
      .min(7)
      .optional()
      .describe("The commit of the diff that the user read. Stale feedback is then refused"),
    issue: z.string().optional().describe("Its id. Needed if the run has several, unless only one has a question"),
    by,
    key: z.string().max(200).optional().describe("Nothing is added if the issue has had feedback with this key"),
    dropTests: z.array(z.string()).optional().describe("Paths of withheld tests that the user has ruled wrong"),
  },
  async ({ runs }, { runId, ...said }) => (await import("../converge/revise.ts")).revise(runs, runId, said),
);

const asking = {
  runId,
  issue: z.string().optional().describe("Its id. Needed only if several could be meant"),
  by,
  waitMs: z.int().min(0).default(WAIT_MS).describe("How long to wait for the outcome, before it is pending"),
};
const seen = {
  ...asking,
  commit: z.string().describe("The commit that the user has read, from get_diff. Any other is refused"),
  forge: z.enum(FORGE_KINDS).optional().describe("Only for a forge that is not recognised"),
};

export const merge = operation(
  "Merges exactly this commit of a proven issue: its pull request if it has one, and otherwise into the branch that " +
    "the run began on, once the checks pass there. Only the user may decide that.",
  seen,
  async ({ runs }, { runId, ...args }) => (await import("../converge/finish/merge.ts")).mergeIssue(runs, runId, args),
);

export const openPull = operation(
  "Pushes exactly this commit of a proven issue to origin, and opens its pull request. Only the user may decide that.",
  seen,
  async ({ runs }, { runId, ...args }) => (await import("../converge/finish/pull.ts")).proposeIssue(runs, runId, args),
);

export const close = operation(
  "Gives up an issue of a convergence, whose branch stays, or a failed run that has no issues. " +
    "retry_task takes either up again. Only the user may decide that.",
  {
    ...asking,
    note: z.string().optional().describe("Why"),
    wholeRun: z.boolean().optional().describe("Give up the run, with all its issues that are not proven"),
  },
  async ({ runs }, { runId, ...args }) => (await import("../converge/finish/close.ts")).close(runs, runId, args),
);
