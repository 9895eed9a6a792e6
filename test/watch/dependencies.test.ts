import { expect, it } from "vitest";
import { dependenciesIn } from "../../src/forge/dependencies.ts";
import { whyWaiting } from "../../src/watch/dependencies.ts";

const URL = "https://forge.test/o/r";

it.each([
  ["Depends on #3", [3]],
  ["This is **blocked by** #3, #4 and issue #5. See #6.", [3, 4, 5]],
  [`depends on: ${URL}/issues/3 & ${URL}/-/issues/4, https://forge.test/o/other/issues/5`, [3, 4]],
  ["\uFEFF## Dependencies\r\n\r\n- [ ] #3 the parser\r\n* #4\r\n\r\n## Related\r\n\r\n- #5", [3, 4]],
  ['---\ntitle: Step 2\ndepends_on: [3, "#4"]\n---\nText', [3, 4]],
  ["---\ndependencies:\n  - 3\n  - 4\nid: 9\n---\nText", [3, 4]],
  ["It does not depend on #3, and is no longer blocked by #4. ~~Depends on #5~~", []],
  ["> Depends on #3\n\n```\nDepends on #4\n```\n`requires #5`", []],
  ["Requires Node 20. Update the dependencies of other/repo#3", []],
])("%j names %j", (body, numbers) => {
  expect(dependenciesIn(body, URL)).toEqual(numbers);
});

/** Issue 1's standing among these. */
function waiting(issues) {
  const lookUp = async (number) =>
    issues[number] && { ...issues[number], needs: async () => issues[number].needs ?? [] };
  return whyWaiting(1, issues[1].needs, lookUp);
}

it("an issue waits until what it needs is done", async () => {
  expect(await waiting({ 1: { needs: [2, 3] }, 2: { isDone: true }, 3: {} })).toMatchObject({
    state: "waiting",
    reason: expect.stringContaining("depends on #3,"),
  });
  expect(await waiting({ 1: { needs: [2] }, 2: { isDone: true, needs: [1] } })).toBeUndefined();
});

it("a cycle, an unknown issue and a failure further up are each said", async () => {
  const reason = async (issues) => (await waiting(issues)).reason;
  expect(await reason({ 1: { needs: [2] }, 2: { needs: [3] }, 3: { needs: [2, 1] } })).toContain("#1 → #2 → #3 → #1");
  expect(await reason({ 1: { needs: [1] } })).toContain("#1 → #1");
  expect(await reason({ 1: { needs: [9] } })).toContain("#9, and there is no such issue");
  expect(await reason({ 1: { needs: [2] }, 2: { needs: [3] }, 3: { state: "failed" } })).toContain(
    "#3, which has failed",
  );
});
