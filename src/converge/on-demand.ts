// Every workflow loads the library, and few converge. These stages bring the most code, so they load when they first run.
type Stage<Args extends unknown[], Result> = (...args: Args) => Promise<Result>;

function onDemand<Args extends unknown[], Result>(load: () => Promise<Stage<Args, Result>>): Stage<Args, Result> {
  return async (...args) => (await load())(...args);
}

export const makePlan = onDemand(async () => (await import("./plan/plan.ts")).makePlan);
export const checkRound = onDemand(async () => (await import("./proof/run-checks.ts")).checkRound);
export const findUntested = onDemand(async () => (await import("./proof/untested.ts")).findUntested);
