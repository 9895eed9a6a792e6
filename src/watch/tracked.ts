// One issue during a pass: its comments, the memo in ours, and its run.
import { isDeepStrictEqual } from "node:util";
import type { Comment, ForgeIssue } from "../forge/forge.ts";
import { fingerprint, redact } from "../system/secrets.ts";
import { charged } from "./budget.ts";
import { renewed, whose } from "./claim.ts";
import { Overtaken, type Pass } from "./context.ts";
import type { Standing } from "./facts.ts";
import { hiddenIn, type Memo, memoSchema, runIdOf, STATUS_KEY } from "./memo.ts";
import { type Entry, saveRecord } from "./record.ts";
import { readRun, type SeenRun } from "./run-facts.ts";
import { statusText } from "./status-text.ts";

export const textKeyOf = ({ title, body }: Pick<ForgeIssue, "title" | "body">) => fingerprint(`${title}\n${body}`);

export class Tracked {
  readonly entry: Entry;
  run?: SeenRun;
  /** Whether this pass has edited the status comment. */
  hasChanged = false;
  /** What the status comment hides, as last read or written. */
  #hidden: unknown;

  private constructor(
    readonly pass: Pass,
    public issue: ForgeIssue,
    public comments: Comment[],
  ) {
    const { number, title, url } = issue;
    const fresh = { state: "queued" as const, detail: "", since: Date.now(), runs: [] };
    this.entry = { ...fresh, ...pass.record.issues[number], number, title, url };
    pass.record.issues[number] = this.entry;
    this.#hidden = hiddenIn(comments);
    this.entry.memo = memoSchema.safeParse(this.#hidden).data ?? this.entry.memo;
  }

  static async read(pass: Pass, issue: ForgeIssue): Promise<Tracked> {
    const tracked = new Tracked(pass, issue, await pass.forge.comments(issue.number));
    await tracked.lookAtRun();
    return tracked;
  }

  get memo(): Memo | undefined {
    return this.entry.memo;
  }

  /** Of the run at work, or of the next one. */
  get runId(): string {
    return runIdOf(this.pass.forge.url, this.issue.number, this.memo ?? { labelling: "", step: 1 });
  }

  get claim() {
    return this.memo?.work && whose(this.memo.work, this.pass.record.store, Date.now());
  }

  /** What the models get to read. An outsider's text is as it was labelled, or undefined if that is lost. */
  get text(): Pick<ForgeIssue, "title" | "body"> | undefined {
    const frozen = this.memo?.frozen;
    if (frozen === undefined) return this.issue;
    return [this.issue, this.entry.frozen].find((text) => text && textKeyOf(text) === frozen);
  }

  /** The forge hears of it at the next `save`. */
  change(change: Partial<Memo>): void {
    if (this.memo) this.entry.memo = { ...this.memo, ...change };
  }

  /** Reads its run, and counts what that has spent: at each round, since each count is an edit of the comment. */
  async lookAtRun(): Promise<void> {
    const { memo, runId } = this;
    this.run = memo?.work && this.claim === "ours" ? await readRun(this.pass, runId, memo.work) : undefined;
    const { run } = this;
    if (!run || !memo?.work) return;
    const work = renewed(memo.work, run, Date.now());
    if (run.hasProcess && work === memo.work && run.round === work.round) return;
    this.entry.memo = charged({ ...memo, work: { ...work, round: run.round } }, run.spent, Date.now());
  }

  /** Reads the comments again, and throws if another watcher has written to ours. */
  async confirm(): Promise<void> {
    this.comments = await this.pass.forge.comments(this.issue.number);
    if (!isDeepStrictEqual(hiddenIn(this.comments), this.#hidden)) throw new Overtaken();
  }

  /** Says how it stands: here, and on the issue if that is ours to do. */
  async save({ state, detail }: Standing): Promise<void> {
    const { entry, pass, memo, issue } = this;
    if (entry.state !== state || entry.detail !== detail) pass.log(`#${issue.number} ${state}: ${detail}`);
    Object.assign(entry, { state, detail, since: entry.state === state ? entry.since : Date.now() });
    entry.isUnposted = undefined;
    if (!memo || this.claim === "theirs") return;
    const text = statusText(entry, memo, pass.options.cwd);
    const data: unknown = JSON.parse(JSON.stringify(redact({ ...memo, text: fingerprint(text) })));
    // A watcher that lost the race for the first comment may have been killed before it deleted its own.
    const hasTwin = this.comments.filter(({ mark }) => mark?.key === STATUS_KEY).length > 1;
    if (isDeepStrictEqual(data, this.#hidden) && !hasTwin) return;
    entry.isUnposted = true;
    saveRecord(pass.record);
    const mark = { key: STATUS_KEY, data };
    const standing = await pass.forge.putComment({ issue: issue.number }, text, mark, { data: this.#hidden });
    if (!isDeepStrictEqual(standing.mark?.data, data)) throw new Overtaken();
    entry.isUnposted = undefined;
    this.#hidden = data;
    this.hasChanged = true;
  }
}
