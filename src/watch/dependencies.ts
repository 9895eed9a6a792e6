// Which issues an issue waits for. It starts from their result by starting once they are merged.
import { listed } from "../system/wording.ts";
import type { Facts, State } from "./facts.ts";

const MOST_FOLLOWED = 200;

export interface Dependency {
  /** It is closed, or its pull request is merged. */
  isDone: boolean;
  /** If it is watched. */
  state?: State;
  needs(): Promise<number[]>;
}

/** Undefined once the issue may begin. `lookUp` gives undefined for a number that is no issue's. */
export async function whyWaiting(
  issue: number,
  needs: readonly number[],
  lookUp: (issue: number) => Promise<Dependency | undefined>,
): Promise<Facts["dependencies"]> {
  const blocked = (reason: string) => ({ state: "blocked", reason }) as const;
  const paths = new Map(needs.map((number) => [number, [issue, number]]));
  const open: number[] = [];
  let trouble: string | undefined;
  for (const [number, path] of paths) {
    if (number === issue) {
      return blocked(
        `These issues depend on each other, in a cycle: ${path.map(named).join(" → ")}. Remove one of the links.`,
      );
    }
    const dependency = await lookUp(number);
    const isDirect = path.length === 2;
    if (!dependency && isDirect)
      return blocked(`It depends on ${named(number)}, and there is no such issue. Correct that.`);
    if (!dependency || dependency.isDone) continue;
    if (isDirect) open.push(number);
    if (dependency.state === "failed" || dependency.state === "stopped") {
      trouble ??= `It depends on ${named(number)}, which has ${dependency.state}. It begins once that is merged or closed.`;
    }
    for (const next of paths.size < MOST_FOLLOWED ? await dependency.needs() : []) {
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  if (trouble) return blocked(trouble);
  if (open.length === 0) return undefined;
  return {
    state: "waiting",
    reason: `It depends on ${listed(open.map(named), 10)}, and begins once that is merged or closed.`,
  };
}

const named = (issue: number) => `#${issue}`;
