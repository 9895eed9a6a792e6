// Which commit of an issue the person is reading. It never changes under their eyes, so neither does what Merge takes.
import { useRef, useState } from "preact/hooks";
import type { IssueResult, RoundResult } from "../../converge/report/result.ts";
import { navigate } from "../data/location.ts";
import { useIssueView } from "./issue-view.ts";

export interface Reading {
  /** The round whose diff is shown. There is none while candidates are compared, or before the first checks. */
  round?: RoundResult;
  /** The round that holds the issue's change now. */
  newest?: RoundResult;
  /** The change has moved on since the page was opened. */
  isOutdated: boolean;
  /** The commit of `round`, once its diff has been drawn. */
  onScreen?: string;
  onDrawn(commit: string | undefined): void;
  showNewest(): void;
}

export const hasDiff = ({ evidence, batchOf }: RoundResult) => evidence.supervisor !== undefined || !!batchOf;

export function useReading(issue: IssueResult): Reading {
  const { view, diffUrl } = useIssueView();
  const rounds = issue.rounds.filter(hasDiff);
  const holding = (wanted?: string | null) => rounds.findLast(({ commit }) => commit === wanted);
  const newest = holding(issue.commit) ?? rounds.at(-1);
  const opened = useRef(newest);
  const [drawn, onDrawn] = useState<string>();
  // Once it is merged, there is nothing left to decide.
  if (!opened.current || issue.state === "merged") opened.current = newest;
  const chosen = rounds.find(({ round }) => round === view.round);
  const isComparing = view.left !== undefined && issue.candidates !== undefined;
  const round = isComparing ? undefined : (chosen ?? holding(opened.current?.commit) ?? opened.current);
  // A round that is run again keeps its number, so to choose it by number does not show that it has been read.
  const read = useRef(round);
  const isRedone = chosen && read.current?.round === chosen.round && read.current.commit !== chosen.commit;
  if (!isRedone) read.current = round;
  const shown = read.current;
  return {
    round: shown,
    newest,
    isOutdated: !!isRedone || (!chosen && !isComparing && shown?.commit !== newest?.commit),
    onScreen: drawn === shown?.commit ? drawn : undefined,
    onDrawn,
    showNewest() {
      opened.current = read.current = newest;
      navigate(diffUrl());
    },
  };
}
