// What the address of an issue's page chooses to show.
import { type Query, useLocation, withQuery } from "../data/location.ts";

export interface IssueView {
  /** If the path names none. Default: the first. */
  issue?: string;
  /** The round whose diff is shown. Default: the change that was the newest when the page was opened. */
  round?: number;
  /** Two candidates, in place of a round. */
  left?: number;
  right?: number;
  /** The round whose evidence is shown, and one verdict of it. */
  evidence?: number;
  constraint?: string;
}

type DiffChoice = Pick<IssueView, "round" | "left" | "right">;

export function useIssueView() {
  const { pathname, searchParams } = useLocation();
  const number = (name: string) => Number(searchParams.get(name)) || undefined;
  const view = {
    issue: searchParams.get("issue") ?? undefined,
    round: number("round"),
    left: number("left"),
    right: number("right"),
    evidence: number("evidence"),
    constraint: searchParams.get("constraint") ?? undefined,
  } satisfies IssueView & Query;
  const urlWith = (change: IssueView) => withQuery(pathname, { ...view, ...change });
  const diffUrl = ({ round, left, right }: DiffChoice = {}) => urlWith({ round, left, right });
  return { view, urlWith, diffUrl };
}

export type Part = "standing" | "changes" | "revision" | "rounds";

/** Takes the eye and the keyboard to a part of the page, once it has been drawn again. */
export function goTo(id: Part): void {
  requestAnimationFrame(() => {
    const part = document.getElementById(id);
    part?.scrollIntoView({ block: id === "changes" || id === "rounds" ? "start" : "center" });
    part?.focus({ preventScroll: true });
  });
}
