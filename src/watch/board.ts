// What the issues of one pass have in common: the slots, the day's budget, the turn to merge, and their dependencies.
import { proposedFor } from "../converge/forge/proposed.ts";
import { needsOf } from "../forge/dependencies.ts";
import type { ForgeIssue, Pull } from "../forge/forge.ts";
import { type Day, reservedBy, spentOn, sum } from "./budget.ts";
import type { Pass } from "./context.ts";
import { type Dependency, whyWaiting } from "./dependencies.ts";
import type { Tracked } from "./tracked.ts";

export class Board {
  readonly #issues = new Map<number, Promise<ForgeIssue | undefined>>();
  readonly #needs = new Map<number, Promise<number[]>>();
  #branches?: Promise<string[]>;

  constructor(
    private readonly pass: Pass,
    private readonly all: ReadonlyMap<number, Tracked>,
  ) {}

  #othersAtWork(own: Tracked): Tracked[] {
    return [...this.all.values()].filter((each) => each !== own && each.run?.hasProcess);
  }

  /** A run that waits for quota or for an answer has no process, and so takes none. */
  hasSlot(own: Tracked): boolean {
    return this.#othersAtWork(own).length < this.pass.options.maxConcurrency;
  }

  day(own: Tracked): Day {
    const memos = Object.values(this.pass.record.issues).flatMap(({ memo }) => memo ?? []);
    const elsewhere = [...this.all.values()].filter(({ claim, memo }) => claim === "theirs" && !memo?.work?.parked);
    const works = [...this.#othersAtWork(own), ...elsewhere].flatMap(({ memo }) => memo?.work ?? []);
    return { spent: sum(memos.map((memo) => spentOn(memo, Date.now()))), reserved: sum(works.map(reservedBy)) };
  }

  /** Each merge voids the proofs on the target before it, so they take turns. One that needs a worker loses its turn. */
  landing(own: Tracked): number | undefined {
    const isLanding = ({ memo, run }: Tracked) => memo?.work?.purpose === "land" && run?.round === 1;
    return this.#othersAtWork(own).find(isLanding)?.issue.number;
  }

  /** The pull request that `converge --pr` has opened for an issue. */
  async proposed({ issue: { number } }: Tracked): Promise<Pull | undefined> {
    const pulls = await proposedFor(this.pass.forge, number, await this.branches());
    return pulls.find(({ closes }) => closes === number);
  }

  /** Ours, as the forge had them when it was first asked. */
  branches(): Promise<string[]> {
    this.#branches ??= this.pass.forge.branches("smithers/");
    return this.#branches;
  }

  forgetBranches(): void {
    this.#branches = undefined;
  }

  async whyWaiting({ issue }: Tracked) {
    return whyWaiting(issue.number, await this.#needsOf(issue), (number) => this.#lookUp(number));
  }

  async #lookUp(number: number): Promise<Dependency | undefined> {
    const { forge, record } = this.pass;
    const issue = this.all.get(number)?.issue ?? (await once(this.#issues, number, () => forge.issue(number)));
    if (!issue) return undefined;
    const state = record.issues[number]?.state;
    return { isDone: issue.state === "closed" || state === "merged", state, needs: () => this.#needsOf(issue) };
  }

  #needsOf(issue: ForgeIssue): Promise<number[]> {
    const { forge } = this.pass;
    const { body } = this.all.get(issue.number)?.text ?? issue;
    return once(this.#needs, issue.number, () => needsOf(forge, { ...issue, body }));
  }
}

function once<T>(known: Map<number, T>, key: number, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
