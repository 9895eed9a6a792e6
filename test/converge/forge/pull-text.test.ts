import { expect, it } from "vitest";
import { pullText } from "../../../src/converge/forge/pull-text.ts";
import { filled } from "../../../src/converge/forge/template.ts";
import { Repository } from "../../../src/converge/repository.ts";
import { BUGGY, converges, FIX, IS_FIXED, repository, worker } from "../../support/converge.ts";

it.each([
  ["", "## What changed|CHANGE|## Proof|PROOF"],
  ["### Description\nWhy?\n### Testing", "### Description|CHANGE|Why?|### Testing|PROOF"],
  ["**What does this do?**\n\n**Notes**", "**What does this do?**|CHANGE|## Proof|PROOF|**Notes**"],
  [
    "Thanks!\n## Type of change\n- [ ] Fix",
    "## What changed|CHANGE|## Proof|PROOF|Thanks!|## Type of change|- [ ] Fix",
  ],
  [
    "## Checklist of tests\n```\n# Summary\n```",
    "## What changed|CHANGE|## Proof|PROOF|## Checklist of tests|```\n# Summary\n```",
  ],
])("the template %j is followed, with the change first", (template, expected) => {
  expect(filled(template, "CHANGE", "PROOF").split("\n\n")).toEqual(expected.split("|"));
});

it("the template is the base's, and a long table gives way to warnings and the ending", async () => {
  const path = ".github/PULL_REQUEST_TEMPLATE.md";
  const repo = repository({ ...BUGGY, [path]: "\uFEFF## Summary\r\n\r\n## Ours\r\n" });
  const { issue } = await converges(repo, {
    checks: [IS_FIXED],
    worker: worker(`${FIX} && echo '## Theirs' > ${path}`),
  });
  const [round] = issue.rounds;
  round.verdicts = Array.from({ length: 100 }, () => ({ ...round.verdicts[0], reason: "word ".repeat(80) }));
  round.guardedEdits = [
    { path: "a.test.js", reason: "It fails as it was.", ruling: { approved: true, reason: "Asked for." } },
  ];

  const { body } = await pullText({ longestText: 5_000 }, await Repository.open(repo.dir, { key: "test" }), issue);
  expect(body.length).toBeLessThanOrEqual(5_000);
  expect(body).toMatch(
    /^## Summary[\s\S]*more lines did not fit[\s\S]*The reviewer approved it[\s\S]*Cost[\s\S]*## Ours$/,
  );
  expect(body).toContain(issue.commit);
});
