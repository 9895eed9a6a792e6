// Shows a convergence while this process drives it: a lasting line for each round, and on a terminal a live table.
import type { BaseCheck } from "../../converge/checks/describe.ts";
import { BASELINE_ID } from "../../converge/definition.ts";
import { PLAN_KIND } from "../../converge/job.ts";
import type { IssueResult, RoundResult } from "../../converge/report/result.ts";
import { convergenceIn } from "../../converge/report/stored.ts";
import type { RunEvent } from "../../records/events.ts";
import { describeAgent } from "../../records/runs.ts";
import type { View } from "../../runs/driver.ts";
import type { Monitor } from "../../runs/monitor.ts";
import { formatDuration, formatMoment } from "../../system/duration.ts";
import { messageOf } from "../../system/errors.ts";
import { listed } from "../../system/wording.ts";
import { describeCall, eventLine } from "../event-lines.ts";
import { say } from "../print.ts";
import { isSetback, oneLine, outcomeText, takesEscapes, usesColour } from "../text.ts";
import { Screen } from "../watch/screen.ts";
import { baseText } from "./base-text.ts";
import { draw } from "./draw.ts";

const FRAME_MS = 150;
/** Reading a large result is slow, so the pause after it is this many times what it took. */
const REST_FACTOR = 20;
const LONGEST_REASON = 300;

interface Doing {
  since?: number;
  who?: string;
  latest?: string;
}

export const convergenceOn = (monitor: Monitor, runId: string) => convergenceIn(monitor.history(runId, PLAN_KIND));

export function convergeView(monitor: Monitor): View {
  const screen = takesEscapes(process.stderr) ? new Screen() : undefined;
  const doing = new Map<string, Doing>();
  /** Lasting lines, in order. That of a task's end is written once the result has been read again. */
  const news: RunEvent[] = [];
  let runId: string | undefined;
  let issues: IssueResult[] = [];
  let baseline: BaseCheck[] = [];
  let stale = true;
  let timer: NodeJS.Timeout | undefined;

  function lines(rows: number): string[] {
    const activity = [...doing].map(([nodeId, { since, who, latest }]) => {
      const time = since && formatDuration(Math.max(1_000, Date.now() - since));
      return [nodeId, [who, time, latest].filter(Boolean).join(" · ")] as const;
    });
    const window = { columns: screen?.size.columns ?? 80, rows, colour: usesColour(process.stderr) };
    return draw(issues, new Map(activity), window);
  }

  function refresh(): void {
    const began = performance.now();
    try {
      if (stale && runId) ({ issues = [], baseline = [] } = convergenceOn(monitor, runId) ?? {});
      stale = false;
      const told = news
        .splice(0)
        .flatMap((event) => (endsBaseline(event) ? baseText(baseline).split("\n") : (lineFor(event, issues) ?? [])));
      if (screen) screen.print(told);
      else if (told.length > 0) say(told.join("\n"));
      screen?.show(lines(screen.size.rows), false);
    } catch (error) {
      // A run must not suffer for its picture.
      if (stale) say(`Cannot show the run: ${oneLine(messageOf(error))}`);
      stale = false;
    }
    clearTimeout(timer);
    timer = setTimeout(refresh, Math.min(5_000, Math.max(FRAME_MS, REST_FACTOR * (performance.now() - began))));
  }

  function onEvent(event: RunEvent): void {
    if (isNews(event, screen === undefined)) news.push(event);
    if (event.type === "attempt-started") {
      doing.set(event.nodeId, { since: Date.parse(event.at), who: event.seat && describeAgent(event) });
    } else if (event.type === "attempt-ended") doing.delete(event.nodeId);
    else if (event.type === "agent" && event.event.type === "tool-call") {
      doing.set(event.nodeId, { ...doing.get(event.nodeId), latest: describeCall(event.event) });
    } else if (event.type === "progress") {
      doing.set(event.nodeId, { ...doing.get(event.nodeId), latest: event.text });
    } else if (event.type === "task") {
      stale ||= event.state === "finished" || event.state === "failed";
      if (event.until) doing.set(event.nodeId, { latest: waitOf(event.waitingFor, event.until) });
    }
  }

  function onResize(): void {
    screen?.eraseRewrapped();
    refresh();
  }

  function close(): void {
    process.off("exit", close).stderr.off("resize", onResize);
    doing.clear();
    stale = true;
    refresh();
    clearTimeout(timer);
    if (issues.some(({ rounds }) => rounds.length > 0))
      screen?.print(["", ...lines(Math.max(screen.size.rows, issues.length + 1)), ""]);
    screen?.close();
  }

  return {
    onStart({ id }) {
      runId = id;
      process.on("exit", close).stderr.on("resize", onResize);
      say(`Run ${id}`);
      refresh();
    },
    onEvent,
    close,
  };
}

const endsBaseline = (event: RunEvent) =>
  event.type === "task" && event.state === "finished" && event.nodeId === BASELINE_ID;

function isNews(event: RunEvent, verbose: boolean): boolean {
  if (event.type === "notice" || endsBaseline(event)) return true;
  if (event.type === "progress") return verbose;
  if (event.type === "attempt-started") return verbose && event.seat !== undefined;
  if (event.type === "attempt-ended")
    return isSetback(event.outcome) && (event.seat !== undefined || event.outcome === "machine-fault");
  if (event.type !== "task") return false;
  const endsRound = event.state === "finished" && /\/(choose|verdict|merge|pull)$/.test(event.nodeId);
  return endsRound || event.waitingFor === "waiting-quota" || event.command !== undefined;
}

function lineFor(event: RunEvent, issues: readonly IssueResult[]): string | undefined {
  if (!("nodeId" in event)) return eventLine(event);
  const [, id, number, step] = event.nodeId.split("/");
  const line = (text: string) => eventLine({ ...event, type: "notice", text: `${id}: ${text}` });
  const task = step ? `round ${number} ${step.replace(/-(\d+)$/, " of candidate $1")}` : "the base";
  if (event.type === "progress") return line(step ? `${task}: ${event.text}` : event.text);
  if (event.type === "attempt-ended" && event.outcome === "machine-fault")
    return line(`${task} is tried again. ${event.error}`);
  if (event.type === "attempt-started") return line(`${task} by ${describeAgent(event)}`);
  if (event.type === "attempt-ended") {
    const [cause] = event.error?.split("\n") ?? [];
    return line(`${task} by ${describeAgent(event)}: ${outcomeText(event.outcome)}${cause ? `: ${cause}` : ""}`);
  }
  if (event.type === "task" && event.command)
    return line(`its worker asks:\n${event.reason}\nTo answer: ${event.command}`);
  if (event.type === "task" && event.until) return line(`${task} ${waitOf(event.waitingFor, event.until)}`);
  const issue = issues.find((each) => each.id === id);
  if (step === "choose") {
    const won = issue?.candidates?.find(({ outcome }) => outcome === "won");
    return line(
      won ? `candidate ${won.candidate} is kept. ${won.reason}` : "no candidate finished, so one worker goes on",
    );
  }
  const round = issue?.rounds.find((each) => each.round === Number(number));
  if (!issue || !round || round.outcome === "asked") return undefined;
  if (step === "pull") return line(`pull request ${issue.pull?.url}`);
  return line(step === "merge" ? landingOf(issue, round) : `round ${number} ${outcomeOf(round)}`);
}

function waitOf(kind: string | undefined, until: string): string {
  return `waits ${kind === "waiting-quota" ? "for quota" : "to try again"} until ${formatMoment(Date.parse(until))}`;
}

function outcomeOf({ outcome, verdicts, evidence, stall }: RoundResult): string {
  const { strength } = evidence.supervisor ?? {};
  if (outcome === "accepted")
    return `accepted: every constraint holds${strength ? `, and the proof is ${strength.proof}` : ""}`;
  const reasons = verdicts.filter(({ verdict }) => verdict === "fail").map(({ reason }) => reason);
  const claims = evidence.contradictions.slice(0, 1).map(({ claim }) => `${claim} (That is not so.)`);
  const said = [...new Set([...reasons.slice(0, 3), ...claims])].map((line) => oneLine(line).slice(0, LONGEST_REASON));
  return `rejected: ${[...said, ...(stall ? [`${stall}.`] : [])].join("\n  ")}`;
}

function landingOf({ merge, rounds, current }: IssueResult, { round, conflicts }: RoundResult): string {
  if (conflicts) return `conflicts with ${merge?.into} in ${listed(conflicts)}, so there is another round`;
  if (round < (current?.round ?? rounds.findLast(({ batchOf }) => !batchOf)?.round ?? 0))
    return `${merge?.into} has moved, so the change is proven again`;
  return merge?.merged
    ? `merged into ${merge.into}`
    : `not merged. ${oneLine(merge?.problem ?? "").slice(0, LONGEST_REASON)}`;
}
