// The change of one round or candidate, for a person to read.
import { unlessGitFails } from "../../git/git.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { redact } from "../../system/secrets.ts";
import { listed } from "../../system/wording.ts";
import type { Plan } from "../plan/schema.ts";
import type { CandidateResult, IssueResult, RoundResult } from "../report/result.ts";
import { Repository } from "../repository.ts";
import { filesOf } from "../review/diff.ts";
import { type DiffFile, marksIn, parseFile } from "./files.ts";

/** In characters. A file that is asked for alone may take all of the room. */
const ROOM = { all: 2_000_000, file: 300_000 };
const NO_COMMIT = "Only the start of the diff was stored, and git here does not have the commit.";
const STATUS = { add: "added", delete: "deleted", update: "modified" } as const;

export interface DiffQuery {
  round?: number;
  candidate?: number;
  /** In place of a round. It may be the start of one. */
  commit?: string;
  /** Only this file. */
  path?: string;
}

export interface DiffResult {
  issue: string;
  round: number;
  candidate?: number;
  commit: string;
  base: string;
  /** It is the change that the issue's branch holds, or that was merged. */
  isCurrent: boolean;
  /** As git prints it, even where `files` are cut. */
  diff: string;
  /** Only the start of `diff` is left. */
  cut: boolean;
  added: number;
  removed: number;
  files: DiffFile[];
}

/** An issue, and where its commits are. */
export interface Source {
  issue: IssueResult;
  plan: Plan;
  cwd: string;
}

type Shown = Pick<RoundResult, "round" | "base" | "commit" | "evidence"> & { candidate?: number };

export const isCommit = (given: string, commit: string | null | undefined) => !!commit?.startsWith(given.toLowerCase());

export function shownBy(issue: IssueResult, { round, candidate, commit }: DiffQuery): Shown {
  const { id, rounds, candidates = [], bestRound } = issue;
  if ([round, candidate, commit].filter((each) => each !== undefined).length > 1)
    throw invalidInput("Give only one of a round, a candidate and a commit.");
  const checked = rounds.filter(({ evidence, batchOf }) => evidence.supervisor || batchOf);
  const best = checked.find((each) => each.round === bestRound);
  let found: Omit<CandidateResult, "outcome" | "usage"> | RoundResult | undefined;
  if (commit !== undefined) {
    found = [best, ...checked.toReversed(), ...candidates].find((each) => isCommit(commit, each?.commit));
    if (!found) throw invalidInput(`${id} has no commit ${commit}, or no longer has it. Read its diff again.`);
  } else if (candidate !== undefined) {
    found = candidates.find((each) => each.candidate === candidate);
    const has = candidates.length > 0 ? `It has 1 to ${candidates.length}.` : "Its run had no --candidates.";
    if (!found) throw invalidInput(`${id} has no candidate ${candidate}. ${has}`);
  } else {
    found = round === undefined ? (best ?? checked.at(-1)) : checked.find((each) => each.round === round);
  }
  if (found?.base && found.commit && found.evidence) {
    const { base, commit, evidence, round = 1 } = found;
    return { round, candidate: "candidate" in found ? found.candidate : undefined, base, commit, evidence };
  }
  const others =
    checked.length > 0
      ? `These rounds have a diff: ${listed(
          checked.map((each) => `${each.round}`),
          20,
        )}.`
      : "Ask again later.";
  throw new SmithersError("NO_OUTPUT", `That change of ${id} has not been checked. ${others}`);
}

/** Only the start of a long diff is stored, and none of a batch's. Git may have dropped the commit since. */
export async function textOf({ cwd, plan }: Source, { base, commit, evidence: { supervisor } }: Shown) {
  if (supervisor && !supervisor.diffCut) return { text: supervisor.diff, isWhole: true };
  const read = async (repository: Repository) => {
    await repository.obtain(base, commit);
    return redact(await repository.diff(base, commit));
  };
  const whole = await unlessGitFails(Repository.open(cwd, plan).then(read));
  return { text: whole ?? supervisor?.diff ?? "", isWhole: whole !== undefined };
}

export async function readDiff(source: Source, query: DiffQuery): Promise<DiffResult> {
  const { issue } = source;
  const shown = shownBy(issue, query);
  const { round, candidate, commit, base, evidence } = shown;
  const { text, isWhole } = await textOf(source, shown);
  const marks = marksIn(evidence.supervisor);
  const all = filesOf(text);
  const isWanted = ({ path }: { path: string }) => path === (query.path ?? path);

  let left = ROOM.all;
  const wanted = all.filter(isWanted);
  const files = wanted.map((each): DiffFile => {
    const room = Math.min(left, query.path === undefined ? ROOM.file : ROOM.all);
    const file = parseFile(each, marks.get(each.path) ?? [], room);
    left -= Math.min(room, each.text.length);
    if (each.text.length > room) return { ...file, cut: whyCut(file, query.path === undefined) };
    return !isWhole && each === all.at(-1) ? { ...file, cut: NO_COMMIT } : file;
  });
  const known = new Set(files.flatMap(({ path, oldPath }) => [path, oldPath]));
  for (const { path, kind } of isWhole ? [] : (evidence.supervisor?.filesChanged.filter(isWanted) ?? [])) {
    const empty = { binary: false, added: 0, removed: 0, marks: marks.get(path) ?? [], lines: [] };
    if (!known.has(path)) files.push({ path, status: STATUS[kind], ...empty, cut: NO_COMMIT });
  }
  if (query.path !== undefined && files.length === 0) throw invalidInput(`That change does not touch ${query.path}.`);

  const total = (kind: "added" | "removed") => files.reduce((sum, file) => sum + file[kind], 0);
  const best = issue.rounds.find((each) => each.round === issue.bestRound);
  return {
    issue: issue.id,
    round,
    candidate,
    commit,
    base,
    isCurrent: commit === issue.commit || commit === best?.commit,
    diff: wanted.map((each) => each.text).join(""),
    cut: !isWhole,
    added: total("added"),
    removed: total("removed"),
    files,
  };
}

function whyCut({ lines, added, removed }: DiffFile, isOneOfMany: boolean): string {
  const shown = lines.filter(({ kind }) => kind === "added" || kind === "removed").length;
  const next = isOneOfMany ? "Ask for this file alone to see more." : "Read the rest with git.";
  return `The diff is too long: ${added + removed - shown} of this file's changed lines are left out. ${next}`;
}
