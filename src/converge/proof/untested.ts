// Finds the parts of a passing change that no check needs, by breaking one at a time. It informs, and decides nothing.
import { startOf } from "../../system/clip.ts";
import { messageOf } from "../../system/errors.ts";
import { redact } from "../../system/secrets.ts";
import { runOnce } from "../checks/run.ts";
import { type Caller, type Context, inPhase, withContext } from "../context.ts";
import type { Plan } from "../plan/schema.ts";
import type { CheckedRound, CheckRun } from "../records.ts";
import type { Round } from "../round.ts";
import { placeAll } from "../withheld/placing.ts";
import type { TestFile } from "../withheld/record.ts";
import { withheldFiles } from "../withheld/standing.ts";
import { whatStaysShared } from "../workspace/writable.ts";
import { isDocs, isTest } from "./file-kinds.ts";
import { type Probe, probesOf, textWith } from "./probes/list.ts";
import { type Outcome, outcomeOf } from "./probes/outcome.ts";
import type { Place, Probes, Untested, UntestedPart } from "./probes/record.ts";
import { isProbed, readSources } from "./probes/sources.ts";

const LEAST_BUDGET_MS = 30_000;
/** What a run costs besides its commands, roughly. */
const WORKSPACE_MS = 2_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const MOST = { parts: 50, places: 50, characters: 400 };

/** A merge changes nothing that a test could need, and a tree that was seen before has its answer. */
export function isWorthProbing(
  { plan, start, earlier }: Round,
  { evidence, verdicts, repeats }: CheckedRound,
): boolean {
  const isNew = repeats === undefined && (start.kind === "work" || earlier.length === 0);
  const passes = evidence.checks.length > 0 && verdicts.every(({ verdict }) => verdict !== "fail");
  return plan.untestedBudgetMs !== 0 && isNew && passes && evidence.filesChanged.some(isProbed);
}

/** Throws only if the caller aborts. Any other failure ends the search, and is told with what was found until then. */
export async function findUntested(plan: Plan, caller: Caller, round: Round): Promise<Untested> {
  const { checks, issue } = round;
  if (!checks) throw new Error(`Round ${round.number} of ${issue.id} was probed before its checks.`);
  const search = new Search(plan, checks, issue.setup, withheldFiles(round));
  const deadline = AbortSignal.timeout(Math.min(search.budgetMs, LONGEST_TIMER_MS));
  const abortSignal = AbortSignal.any([deadline, caller.abortSignal ?? deadline]);
  const problem = await withContext(plan, { ...caller, abortSignal }, (context) => search.run(context)).catch(
    (error) => {
      caller.abortSignal?.throwIfAborted();
      return deadline.aborted && search.hasBegun ? undefined : startOf(messageOf(error), MOST.characters);
    },
  );
  return redact(search.result(problem));
}

class Search {
  readonly budgetMs: number;
  hasBegun = false;
  readonly #startedAt = Date.now();
  /** How long the set-up and the checks took on the change itself. */
  readonly #usualMs: number;
  readonly #unnoticed: Probe[] = [];
  readonly #counts = { noticed: 0, inconclusive: 0 };
  /** The next is last. */
  #waiting: Probe[] = [];
  #unread: string[] = [];

  constructor(
    plan: Plan,
    private readonly checked: CheckedRound,
    private readonly setup: string | undefined,
    /** They are about to join the change, so they count among its tests. */
    private readonly withheld: TestFile[],
  ) {
    const runs = checked.evidence.checks;
    this.#usualMs = runs.reduce((sum, { durationMs }) => sum + durationMs, runs[0]?.setupMs ?? 0);
    this.budgetMs = plan.untestedBudgetMs ?? Math.max(LEAST_BUDGET_MS, 3 * (this.#usualMs + WORKSPACE_MS));
  }

  /** Returns why it could not begin, if it could not. */
  async run(context: Context): Promise<string | undefined> {
    const { base, commit, evidence } = this.checked;
    await context.repository.obtain(base, commit);
    const { files, unread } = await readSources(context.repository, base, commit, evidence.filesChanged);
    const hunks = files.flatMap((file) => file.hunks).length;
    this.#waiting = probesOf(files)
      .filter((probe) => !this.#isKnown(probe, hunks))
      .reverse();
    this.#unread = unread;
    this.hasBegun = true;
    const shared = this.#waiting.length > 0 && (await whatStaysShared(context));
    if (shared) return `Broken code could spoil what other runs of the checks share: ${shared}.`;

    for (let probe = this.#waiting.at(-1); probe && this.#hasTime(); probe = this.#waiting.at(-1)) {
      const attempt = this.#try.bind(this, context, probe);
      // A fault of the machine, such as a suspend, may be over at once.
      const outcome = await attempt().catch(attempt);
      this.#waiting.pop();
      if (outcome === "unnoticed") this.#keep(probe);
      else this.#counts[outcome]++;
    }
    return undefined;
  }

  result(problem: string | undefined): Untested {
    const waiting = [...this.#waiting.map(placeOf), ...this.#unread.map((path) => ({ path, line: 1, endLine: 1 }))];
    const probes: Probes = {
      ...this.#counts,
      notTried: waiting.length,
      notTriedIn: joined(waiting).slice(0, MOST.places),
      budgetMs: this.budgetMs,
      durationMs: Date.now() - this.#startedAt,
      ...(problem && { problem }),
    };
    return { untested: this.#unnoticed.map(partOf).sort(byPlace), probes };
  }

  /** Whether the proof has already said what the probe would. */
  #isKnown({ kind, rewrites }: Probe, hunks: number): boolean {
    const { strength, filesChanged } = this.checked.evidence;
    // The checks pass on the old code, as they should after a refactoring. What is open is whether they pin the new.
    if (strength?.proof === "exercised") return !!rewrites;
    // To undo the only hunk would repeat the run that proved it.
    const others = filesChanged.filter(({ path }) => !isTest(path) && !isDocs(path));
    return kind === "undo" && strength?.proof === "tested" && hunks === 1 && others.length === 1;
  }

  /** Only a whole run can show that nothing notices. */
  #hasTime(): boolean {
    return this.#unnoticed.length < MOST.parts && Date.now() - this.#startedAt + this.#usualMs / 2 < this.budgetMs;
  }

  /** There is no more to learn about lines that can go. */
  #keep(probe: Probe): void {
    this.#unnoticed.push(probe);
    const isInside = ({ file, line, endLine }: Probe) =>
      file === probe.file && line >= probe.line && endLine <= probe.endLine;
    if (probe.count > 0) this.#waiting = this.#waiting.filter((each) => !isInside(each));
  }

  /** Each probe is a commit with a new workspace, so no cache or leftover can carry one's code to another run. */
  async #try(context: Context, probe: Probe): Promise<Outcome> {
    const { repository, plan } = context;
    const { path } = probe.file;
    const intact = this.checked.evidence.checks;
    const outcomeIn = (run: CheckRun) =>
      outcomeOf(
        run,
        intact.find(({ command }) => command === run.command),
      );
    const { commit } = await repository.variantOf(this.checked.commit, [{ path, text: textWith(probe) }]);
    const runs = await runOnce(inPhase(context, `${probe.kind} ${path}:${probe.line}`), {
      commit,
      setup: this.setup,
      commands: [...new Set(intact.map(({ command }) => command))],
      timeoutMs: Math.min(plan.checkTimeoutMs, 5_000 + 2 * this.#usualMs),
      looseFiles: await placeAll(repository, this.checked.commit, this.withheld),
      isolated: true,
      until: (run) => outcomeIn(run) === "noticed",
    });
    const outcomes = runs.map(outcomeIn);
    if (outcomes.includes("noticed")) return "noticed";
    // A generator may have put the file right again.
    const wasRepaired = runs.some(({ rewrote }) => rewrote.includes(path));
    return wasRepaired || outcomes.includes("inconclusive") ? "inconclusive" : "unnoticed";
  }
}

const placeOf = ({ file: { path }, line, endLine }: Probe): Place => ({ path, line, endLine });
const byPlace = (a: Place, b: Place) => a.path.localeCompare(b.path) || a.line - b.line;

function partOf(probe: Probe): UntestedPart {
  const { file, kind, count, line, endLine, lines } = probe;
  const excerpt = (all: string[]) => startOf(all.join("\n").replaceAll("\r", "").trim(), MOST.characters);
  const code = count > 0 ? excerpt(file.after.split("\n").slice(line - 1, endLine)) : "";
  return { ...placeOf(probe), kind, code, replacement: kind === "remove" ? "" : excerpt(lines) };
}

/** Places that touch become one. */
function joined(places: Place[]): Place[] {
  const all: Place[] = [];
  for (const place of places.sort(byPlace)) {
    const last = all.at(-1);
    if (last?.path === place.path && place.line <= last.endLine + 1)
      last.endLine = Math.max(last.endLine, place.endLine);
    else all.push(place);
  }
  return all;
}
