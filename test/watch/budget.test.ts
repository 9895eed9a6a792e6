import { expect, it } from "vitest";
import { allowanceOf, charged, spentOn } from "../../src/watch/budget.ts";
import { isHeard, NOTHING, withHeard } from "../../src/watch/memo.ts";
import { spendText } from "../../src/watch/status-text.ts";

const BUDGETS = { perIssue: { costUsd: 20, attempts: 40 }, perDay: { costUsd: 100, attempts: 200 }, maxConcurrency: 4 };
const spend = (costUsd, attempts = 0, tokens = 0) => ({ costUsd, attempts, tokens });
const allowance = (memo, day, budgets) =>
  allowanceOf({ spent: NOTHING, ...memo }, { spent: NOTHING, reserved: NOTHING, ...day }, { ...BUDGETS, ...budgets });

it("a run may spend what is left of its issue's budget, and of its share of the day's", () => {
  expect(allowance({ spent: spend(5, 10) }).allowed).toEqual({ costUsd: 15, attempts: 30 });
  expect(allowance({}, { spent: spend(90), reserved: spend(7) }).allowed.costUsd).toBe(3);
  expect(allowance({}, {}, { maxConcurrency: 10 }).allowed).toEqual({ costUsd: 10, attempts: 20 });
  expect(allowance({ spent: spend(5), work: { spent: spend(4) } }).allowed.costUsd).toBe(19);
  expect(allowance({}, {}, { perIssue: { ...BUDGETS.perIssue, tokens: 9 } }).allowed.tokens).toBe(9);
});

it("a budget that is spent names its flag, also for agents that report no price", () => {
  expect(allowance({ spent: spend(20) }).reason).toMatch(/issue's budget of \$20 .*--budget-usd/);
  expect(allowance({}, { spent: spend(0, 200) }).reason).toMatch(/day's budget of 200 calls.*--daily-attempts/);
  expect(allowance({}, { spent: spend(50), reserved: spend(50) })).toEqual({ kind: "reserved" });
});

it("what a run spends is counted once, on the day that it is seen", () => {
  const [monday, tuesday] = [Date.UTC(2027, 0, 4, 23), Date.UTC(2027, 0, 5, 1)];
  const first = charged({ spent: spend(1, 1), work: { spent: NOTHING } }, spend(2, 2), monday);
  expect(charged(first, spend(2, 2), monday)).toBe(first);
  expect(spentOn(first, tuesday)).toEqual(NOTHING);
  const second = charged(first, spend(5, 3), tuesday);
  expect([second.spent, spentOn(second, tuesday)]).toEqual([spend(6, 4), spend(3, 1)]);
});

it("once an agent has reported no price, the issue's cost is said to be a floor", () => {
  const first = charged({ spent: NOTHING, work: { spent: NOTHING } }, spend(5, 2), 0);
  expect(spendText(first.spent)).toBe("$5.00, in 2 calls to agents");
  const unpriced = charged(first, { ...spend(5, 2), partlyPriced: true }, 0);
  const nextRun = charged({ ...unpriced, work: { spent: NOTHING } }, spend(0.1, 1), 0);
  expect(spendText(nextRun.spent)).toBe("at least $5.10, in 3 calls to agents");
});

it("any number of comments is remembered in a bounded memo", () => {
  const said = Array.from({ length: 1_000 }, (_, at) => ({ key: `key-${at}`, createdAt: at + 1 }));
  const heard = withHeard({ ids: [], until: 0 }, said);
  expect(JSON.stringify(heard).length).toBeLessThan(3_000);
  expect(said.every((each) => isHeard({ heard }, each))).toBe(true);
  expect(isHeard({ heard }, { key: "late", createdAt: 990 })).toBe(false);
});
