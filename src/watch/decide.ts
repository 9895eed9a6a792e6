// Picks the one next step for an issue. No I/O.
import { counted } from "../system/wording.ts";
import { decidePull } from "./decide-pull.ts";
import { type Facts, type Rules, type RunFacts, rest, type Step } from "./facts.ts";
import type { Memo, Purpose, Work } from "./memo.ts";
import type { Limits } from "./options.ts";

/** The pause before going on after each crash that got nowhere. When there is none left, the issue has failed. */
const BACKOFF_MS = [0, 2_000, 10_000, 60_000, 300_000];

export const DOING: Record<Purpose, string> = {
  start: "Working on the issue",
  revise: "Acting on the feedback",
  repair: "Repairing what CI found",
  resolve: "Resolving a conflict with the target",
  prove: "Proving the head of the branch",
  land: "Proving the change on the target, which has moved",
  update: "Bringing the branch up to date",
};

/** By a person. When the watcher itself gives a run up, that is a failure. */
const CALLED_OFF = "Its run was cancelled.";
const TO_RETRY = "To try again, a writer can comment on the issue, or put the label on again.";
const CLOSED = "A person closed it in Smithers. To take it up again, a writer can comment, or put the label on again.";

export function decide(facts: Facts, rules: Rules): Step {
  const { memo, labelling, pull } = facts;
  const isFresh = facts.isOpen && labelling?.byWriter && labelling.id !== memo?.labelling;
  const stop = whyStopped(facts);
  if (memo?.work && (stop || isFresh)) return { kind: "drop", crashed: false };
  if (isFresh && pull?.state !== "closed") return { kind: "accept" };
  if (stop || !memo) return stop ?? rest("ignored", "Nobody with write access has labelled it.");
  if (memo.work) return follow(facts, memo, memo.work);

  const { failed, closed } = memo;
  if (closed?.step === memo.step && facts.notes.every(({ createdAt }) => createdAt < closed.at))
    return rest("stopped", CLOSED);
  const isStuck = failed && failed.head === facts.head && (failed.base ?? facts.target.tip) === facts.target.tip;
  if (isStuck && facts.notes.length === 0)
    return rest(failed.reason === CALLED_OFF ? "stopped" : "failed", `${failed.reason}\n\n${TO_RETRY}`);
  const wanted = pull ? decidePull(facts, memo, pull, rules) : first(facts);
  return wanted.kind === "run" ? begin(facts, memo, wanted) : wanted;
}

/** A run that is called for, before it is known whether there is room for it. */
export type Wanted = Step | ({ kind: "run" } & Omit<Extract<Step, { kind: "begin" }>, "kind" | "allowed">);

function whyStopped({ memo, isOpen, labelling, pull }: Facts): Step | undefined {
  if (pull?.state === "merged") return rest("merged", "The pull request is merged.");
  if (!isOpen) return rest("stopped", "The issue is closed.");
  if (pull?.state === "closed") return rest("stopped", "The pull request is closed. Reopen it to go on.");
  if (!labelling) return rest(memo ? "stopped" : "ignored", "The issue does not have the label.");
  const next = "A writer can remove the label and put it on again.";
  if (memo?.wasClosed) return rest("stopped", `The issue was closed, and its author has no write access. ${next}`);
  if (labelling.byWriter) return undefined;
  return rest(memo ? "stopped" : "ignored", `The label is from ${labelling.login}, who has no write access. ${next}`);
}

/** A branch with no pull request is a person's, or was pushed just before a crash. */
function first({ dependencies, head, notes }: Facts): Wanted {
  if (dependencies) return rest(dependencies.state, dependencies.reason);
  return { kind: "run", purpose: head === undefined ? "start" : notes.length > 0 ? "revise" : "prove" };
}

function begin(facts: Facts, memo: Memo, { kind: _, ...wanted }: Extract<Wanted, { kind: "run" }>): Step {
  if (facts.frozen === "changed") {
    const next = "To accept it as it is now, a writer can remove the label and put it on again.";
    return rest(
      "blocked",
      `The issue's author has no write access, and the issue may have changed since it was labelled. ${next}`,
    );
  }
  return backOff(facts, memo.crashes) ?? withRoom(facts, (allowed) => ({ kind: "begin", ...wanted, allowed }));
}

function withRoom({ allowance, hasSlot }: Facts, step: (allowed: Limits) => Step): Step {
  if (allowance?.kind === "spent") return rest("paused", allowance.reason);
  return allowance?.kind === "granted" && hasSlot ? step(allowance.allowed) : rest("queued", "It waits for its turn.");
}

/** `count` is how many crashes in a row there have been, and `at` the time of the last. */
function backOff({ now }: Facts, crashes: Memo["crashes"]): Step | undefined {
  if (!crashes) return undefined;
  const pause = BACKOFF_MS[crashes.count - 1];
  if (pause === undefined) {
    return {
      kind: "fail",
      reason: `The work was cut short ${counted(crashes.count, "time")} in a row, and got no further.`,
    };
  }
  const at = crashes.at + pause;
  return now < at ? rest("paused", "The work was cut short, and goes on after a pause.", at) : undefined;
}

function follow(facts: Facts, memo: Memo, work: Work): Step {
  const { run, claim, notes } = facts;
  const answers = work.answers ?? notes.flatMap(({ key }) => (work.notes.includes(key) ? [] : key));
  const asking = rest("question", "The worker has a question, below. A writer's reply answers it.");
  if (claim !== "ours" || !run) {
    // A question can be answered from any store.
    if (work.asked && !work.answers) return answers.length > 0 ? { kind: "drop", crashed: false } : asking;
    if (claim === "theirs") return rest("working", `${DOING[work.purpose]}, under another watcher.`);
    return { kind: "drop", crashed: !work.parked };
  }
  if (run.converged) return run.hasProcess ? working(work, run) : { kind: "publish" };
  // A person has pushed, so what the run ends with could not be.
  if (facts.head !== work.head) return { kind: "drop", crashed: false };
  if (run.hasProcess) return working(work, run);
  if (run.status === "cancelled") return { kind: "fail", reason: CALLED_OFF };
  if (run.question) {
    if (run.question.key !== work.asked) return { kind: "ask" };
    return answers.length > 0 ? withRoom(facts, () => ({ kind: "answer", notes: answers })) : asking;
  }
  if (run.status === "finished" || run.status === "failed" || run.pausedBy === "error") {
    return { kind: "fail", reason: run.reason };
  }
  return goOn(facts, memo, run);
}

const working = ({ purpose }: Work, { round }: RunFacts) => rest("working", `${DOING[purpose]}: round ${round}.`);

/** For a run that has not ended, and has no process. */
function goOn(facts: Facts, { crashes }: Memo, run: RunFacts): Step {
  const crashed = run.status === "running";
  const resume = () => withRoom(facts, (allowed) => ({ kind: "resume", allowed, crashed }));
  if (crashed) {
    const soFar = crashes?.progress === run.progress ? { ...crashes, count: crashes.count + 1 } : undefined;
    return backOff(facts, soFar) ?? resume();
  }
  if (run.status === "paused" || run.isDue) return resume();
  const what = run.status === "waiting-quota" ? "Every agent is out of quota" : "Its run is waiting";
  const until = run.resumesAt === undefined ? "" : ` until ${new Date(run.resumesAt).toISOString().slice(0, 16)}Z`;
  return rest("paused", `${what}${until}.`, run.resumesAt);
}
