// Reading what a convergence has changed.
import { z } from "zod";
import type { DiffResult } from "../converge/diff/read.ts";
import type { CandidateResult, Verdict } from "../converge/report/result.ts";
import { invalidInput } from "../system/errors.ts";
import { redact } from "../system/secrets.ts";
import { issueOf } from "./convergence.ts";
import { operation, runId, wholeNumber } from "./operation.ts";

const issue = z.string().optional().describe("Its id. Default: the first");

export const getDiff = operation(
  "Gives the change that an issue of a convergence made to its base, with the commit that merge takes. " +
    "Lines that no test needs, and lines that may cheat the checks, are marked.",
  {
    runId,
    issue,
    round: wholeNumber.optional().describe("Default: the one that the branch holds, or else the last"),
    candidate: wholeNumber.optional().describe("One of the first round's candidates, in place of a round"),
    commit: z.string().min(7).optional().describe("The commit of a round or a candidate, in place of either"),
    path: z.string().optional().describe("Only this file, which is then cut much later"),
    omit: z.enum(["text", "lines"]).optional().describe("Leaves diff, or each file's lines, empty. They say the same"),
  },
  async ({ runs }, { runId, issue, omit, ...query }): Promise<DiffResult> => {
    const { readDiff } = await import("../converge/diff/read.ts");
    const found = await issueOf(runs, runId, issue);
    const result = redact(await readDiff({ ...found, cwd: (await runs.status(runId)).cwd }, query));
    if (omit === "text") return { ...result, diff: "" };
    return omit ? { ...result, files: result.files.map((file) => ({ ...file, lines: [] })) } : result;
  },
);

type Compared = "candidate" | "worker" | "commit" | "outcome" | "reason" | "rank" | "proof" | "linesChanged" | "usage";

export interface Comparison {
  issue: string;
  winner?: number;
  candidates: (Pick<CandidateResult, Compared> & { verdicts: Pick<Verdict, "text" | "verdict" | "reason">[] })[];
}

export const getCandidates = operation(
  "Compares the candidates of an issue's first round: verdicts, proof, size, cost, and why each was or was not kept. " +
    "get_diff gives the change of each.",
  { runId, issue },
  async ({ runs }, args): Promise<Comparison> => {
    const { id, winner, candidates } = (await issueOf(runs, args.runId, args.issue)).issue;
    if (!candidates) throw invalidInput(`${id} has no candidates. They come with: smithers converge --candidates N`);
    const compared = candidates.map((each) => {
      const { candidate, worker, commit, outcome, reason, rank, proof, linesChanged, usage } = each;
      const verdicts = each.verdicts?.map(({ text, verdict, reason }) => ({ text, verdict, reason })) ?? [];
      return { candidate, worker, commit, outcome, reason, rank, proof, linesChanged, usage, verdicts };
    });
    return redact({ issue: id, winner, candidates: compared });
  },
);
