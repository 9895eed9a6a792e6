import { type Message, messagesOn } from "../records/messages.ts";
import { CANDIDATE_STEPS, type Choice, type Ranking } from "./candidates/record.ts";
import { type Feedback, feedbackIn } from "./feedback.ts";
import type { Issue } from "./issues/issue.ts";
import { type Closed, closedBy, isOrder, ordersIn, type Route, routeOf } from "./orders.ts";
import type { Plan } from "./plan/schema.ts";
import type {
  Baseline,
  CheckRun,
  Earlier,
  Landing,
  Origin,
  Revision,
  RoundOutputs,
  RoundRecord,
  Start,
  Step,
} from "./records.ts";
import { withJoined } from "./withheld/record.ts";

/** Names the tasks of the convergence `id`, and reads their outputs. */
export class Records {
  constructor(
    readonly id: string,
    readonly read: (nodeId: string) => unknown,
    private readonly candidate?: number,
  ) {}

  /** The records as they would be had this candidate won. */
  as(candidate: number): Records {
    return new Records(this.id, this.read, candidate);
  }

  /** The candidate whose tasks are the round's, if there is one. */
  candidateIn(issue: Issue, round: number): number | undefined {
    return round === 1 && this.plan()?.candidates ? (this.candidate ?? this.choice(issue)?.winner) : undefined;
  }

  idOf(step: "plan" | "baseline"): string;
  idOf(step: "start", issue: Issue): string;
  idOf(step: Step | "rank" | "choose", issue: Issue, round: number): string;
  idOf(step: string, issue?: Issue, round?: number): string {
    const candidate = issue && round && CANDIDATE_STEPS.some((each) => each === step) && this.candidateIn(issue, round);
    return [this.id, issue?.id, round, candidate ? `${step}-${candidate}` : step]
      .filter((part) => part !== undefined)
      .join("/");
  }

  // The casts hold because `Converge` gives each of these ids to the one task that outputs that type.
  plan(): Plan | undefined {
    return this.read(this.idOf("plan")) as Plan | undefined;
  }

  baseline(): Baseline | undefined {
    return this.read(this.idOf("baseline")) as Baseline | undefined;
  }

  output<S extends Step>(step: S, issue: Issue, round: number): RoundOutputs[S] | undefined {
    const inherited: Partial<RoundOutputs> | undefined = round === 1 ? this.earlier(issue) : undefined;
    return inherited?.[step] ?? (this.read(this.idOf(step, issue, round)) as RoundOutputs[S] | undefined);
  }

  ranking(issue: Issue): Ranking | undefined {
    return this.read(this.idOf("rank", issue, 1)) as Ranking | undefined;
  }

  choice(issue: Issue): Choice | undefined {
    return this.read(this.idOf("choose", issue, 1)) as Choice | undefined;
  }

  earlier({ id }: Issue): Earlier | undefined {
    const all = this.plan()?.earlier;
    return all && Object.hasOwn(all, id) ? all[id] : undefined;
  }

  origin(issue: Issue): Origin | undefined {
    const found = issue.dependsOn && (this.read(this.idOf("start", issue)) as Origin | undefined);
    return this.earlier(issue)?.origin ?? found;
  }

  /** An issue's checks where it began. */
  baselineOf(issue: Issue): CheckRun[] {
    return this.origin(issue)?.baseline ?? this.baseline()?.[issue.id] ?? [];
  }

  /** Where feedback is sent. In a loop, each iteration has a plan, and so a topic, of its own. */
  topicOf(plan: Plan, issue: Pick<Issue, "id">): string {
    return `${this.id}/${issue.id}/feedback-${plan.key.slice(0, 6)}`;
  }

  messages(plan: Plan, issue: Pick<Issue, "id">): Message[] {
    return messagesOn(this.topicOf(plan, issue), this.read);
  }

  closed(plan: Plan, issue: Issue): Closed | undefined {
    return closedBy(this.messages(plan, issue).at(-1));
  }

  /** One entry for each message that asks for more rounds. */
  sent(plan: Plan, issue: Issue): (Feedback | undefined)[] {
    return this.messages(plan, issue)
      .filter(({ value }) => !isOrder(value))
      .map(feedbackIn);
  }

  /** The rounds that have begun or are due, with only the small outputs that steer them. */
  outline(plan: Plan, issue: Issue): RoundRecord[] {
    const { maxRounds } = plan;
    const origin = this.origin(issue);
    const { base } = origin ?? plan;
    const rounds: RoundRecord[] = [];
    const { from = base, kind = "work", parents }: Partial<Start> = origin ?? plan.openings?.[issue.id] ?? {};
    let start: Start | undefined = { base, from, parents, kind, roundsLeft: maxRounds, stalled: [], fruitless: 0 };
    const messages = this.messages(plan, issue);
    const orders = ordersIn(messages);
    const sent = messages.length - orders.length;
    for (let heard = 0, reopened = false; start; ) {
      const number = rounds.length + 1;
      const revision: Revision | undefined = reopened ? this.output("revision", issue, number) : undefined;
      if (revision) ({ start, heard } = revision);
      const verdict = this.output("verdict", issue, number);
      const commit = verdict?.next.kind === "converged" ? verdict.best?.commit : undefined;
      const own = orders.filter(
        (each) => "commit" in each && each.commit === commit && each.round === number && each.after === heard,
      );
      const before = rounds.at(-1);
      // A person's merge follows the change onto a moved target, for as long as no worker touches it.
      const carried = before?.merge?.kind === "moved" && start.kind === "merge" && before.order ? [before.order] : [];
      const route: Route = routeOf(plan, before?.pulls ?? plan.pulls, [...carried, ...own]);
      const landed = verdict?.next.kind === "converged" ? this.output("merge", issue, number) : undefined;
      const merge: Landing | undefined =
        route.order?.order === "merged" ? { kind: "merged", commit: route.order.commit } : landed;
      const answer = verdict?.next.kind === "ask" ? this.output("answer", issue, number) : undefined;
      const hasNews = sent > heard;
      rounds.push({ number, start, verdict, merge, answer, reopened, revision, heard, hasNews, ...route });
      const next =
        verdict?.next.kind === "again" ? verdict.next.start : merge?.kind === "moved" ? merge.start : undefined;
      // A message waits for the issue to come to rest, so no round that has begun is ever changed by one.
      const isLanding = verdict?.next.kind === "converged" && (merge ? merge.kind !== "blocked" : route.into);
      reopened = !!verdict && !next && !isLanding && (hasNews || !!answer);
      start = reopened ? { ...start, kind: "work" } : next;
    }
    return rounds;
  }

  /** The same, with all their outputs. */
  rounds(plan: Plan, issue: Issue): RoundRecord[] {
    return this.outline(plan, issue).map((round) => {
      const output = <S extends Step>(step: S) => this.output(step, issue, round.number);
      // A candidate's own round ends before the tests join the winner's.
      const join = plan.testers && !this.candidate ? output("join") : undefined;
      const withheld = plan.testers && {
        tests: output("tests"),
        vetting: output("vetting"),
        dispute: output("dispute"),
      };
      const own = { work: output("work"), checks: output("checks"), untested: output("untested") };
      const whole = withJoined({ ...round, ...own, review: output("review"), ...withheld, join });
      const { checks, untested } = whole;
      return checks && untested
        ? { ...whole, checks: { ...checks, evidence: { ...checks.evidence, ...untested } } }
        : whole;
    });
  }
}
