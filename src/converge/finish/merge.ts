// A person's merge of one issue: on the forge if it has a pull request, and otherwise by the run's own landing.
import type { Runs } from "../../runs/runs.ts";
import { invalidInput } from "../../system/errors.ts";
import { isCommit } from "../diff/read.ts";
import { type WatchedRun, watchedRun } from "../forge/watched.ts";
import type { Pinned } from "../orders.ts";
import type { IssueResult } from "../report/result.ts";
import { endedTask, pin, type Seen, subjectWith } from "./pin.ts";
import { type Acted, acted, follow, type Subject, send } from "./send.ts";

const success = ({ id, merge, commit }: IssueResult) =>
  merge?.merged ? `${id} is merged into ${merge.into} (commit ${commit?.slice(0, 12)}).` : undefined;

export async function mergeIssue(runs: Runs, id: string, seen: Seen): Promise<Acted> {
  const subject = await subjectWith(runs, id, seen);
  const { issue, history } = subject;
  const done = success(issue);
  if (done && isLanded(issue, seen.commit)) return acted(subject, "done", done);
  const watched = runs.temporal ? undefined : watchedRun(history.run.runId);
  if (watched) return mergeWatched(subject, watched, seen);
  const isUnderWay = issue.standing.kind === "landing" && issue.merge && isCommit(seen.commit, issue.commit);
  if (isUnderWay) return follow(subject, { ...seen, success });

  const pinned = pin(subject, "merge", seen.commit);
  const { number, url, sent } = issue.pull ?? {};
  if (sent && number && url) return mergePull(subject, { number, url }, pinned, seen);
  const again = endedTask(subject, pinned.round, "merge");
  return send(subject, { order: "merge", ...pinned }, { ...seen, again, success });
}

/** Whether what has landed is that commit, as it is or put on a moved target: no worker has touched it since. */
function isLanded({ rounds, commit }: IssueResult, given: string): boolean {
  const worked = Math.max(
    0,
    rounds.findLastIndex(({ kind }) => kind === "work"),
  );
  return isCommit(given, commit) || rounds.slice(worked).some((round) => isCommit(given, round.commit));
}

function mergeWatched(subject: Subject, { url, pull, head }: WatchedRun, seen: Seen): Promise<Acted> {
  const { issue } = subject;
  if (!pull || !head)
    throw invalidInput(`This run is a watcher's, which has no proven pull request just now. See ${url}`);
  if (!isCommit(seen.commit, head))
    throw invalidInput(
      `The proven commit of ${pull.url} is ${head.slice(0, 12)}, so nothing was done. Read that first.`,
    );
  return mergePull(subject, pull, { round: issue.bestRound ?? 1, commit: head }, seen);
}

/** The forge is asked first and the run told afterwards. After a crash between the two, asking again only tells the run. */
async function mergePull(
  subject: Subject,
  pull: { number: number; url: string },
  pinned: Pinned,
  seen: Seen,
): Promise<Acted> {
  const { mergeOnForge } = await import("./forge.ts");
  const result = await mergeOnForge(subject, pull, pinned.commit, seen.forge);
  const { url } = pull;
  if (result.kind === "queued")
    return {
      ...acted(
        subject,
        "pending",
        `${url} is in the forge's merge queue. Merge again later, to record how that ended.`,
      ),
      url,
    };
  const done = { ...acted(subject, "done", `${url} is merged into ${result.into}.`), url };
  if (pinned.commit !== subject.issue.commit) return done;
  const { status } = await send(subject, { order: "merged", into: result.into, ...pinned }, { ...seen, success });
  return { ...done, status };
}
