// Opens the pull request for one proven issue, at a person's word. The run's own task for `--pr` does the work.
import type { Runs } from "../../runs/runs.ts";
import { invalidInput } from "../../system/errors.ts";
import { isCommit } from "../diff/read.ts";
import { watchedRun } from "../forge/watched.ts";
import type { IssueResult } from "../report/result.ts";
import { endedTask, pin, type Seen, subjectWith } from "./pin.ts";
import { type Acted, acted, follow, send } from "./send.ts";

const success = ({ id, pull }: IssueResult) =>
  pull?.sent && pull.state !== "closed" ? `${id} has its pull request: ${pull.url}` : undefined;

export async function proposeIssue(runs: Runs, id: string, seen: Seen): Promise<Acted> {
  const subject = await subjectWith(runs, id, seen);
  const { issue, history } = subject;
  const watched = runs.temporal ? undefined : watchedRun(history.run.runId);
  if (watched)
    throw invalidInput(
      `This run is a watcher's, which opens the pull request itself. See ${watched.pull?.url ?? watched.url}`,
    );
  if (isCommit(seen.commit, issue.commit)) {
    const done = success(issue);
    if (done) return acted(subject, "done", done);
    if (issue.standing.kind === "landing" && issue.pull) return follow(subject, { ...seen, success });
  }
  const pinned = pin(subject, "pull", seen.commit);
  const pulls = await (await import("./forge.ts")).destinationOf(subject, pinned.commit, seen.forge);
  const again = endedTask(subject, pinned.round, "pull");
  return send(subject, { order: "pull", pulls, ...pinned }, { ...seen, again, success });
}
