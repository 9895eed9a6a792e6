// An issue's page, in a real browser and on a real gateway: reading a change, and finishing it.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { issueFile } from "../../support/backlog.ts";
import { eventually } from "../../support/cli.ts";
import { BUGGY, FIX, IS_FIXED, nodeTest, repository, reviewer, worker } from "../../support/converge.ts";
import { project } from "../../support/converge-cli.ts";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { gateway } from "../../support/gateway.ts";
import { approve, reject } from "../../support/reviewer.ts";
import { useBrowser } from "../support/browser.ts";

vi.setConfig({ testTimeout: 300_000 });

const open = useBrowser();
const PHONE = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };
const HTML = `<b id="planted">`;
const QUICK = ["--agent", "worker", "--untested-budget", "0", "--run-id", "run"];

const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (within, name) => within.getByRole("button", { name, exact: true });
const link = (within, name) => within.getByRole("link", { name });
const shows = (within, text) => within.getByText(text).first().waitFor();
const stands = (page, name) => region(page, "Standing").getByRole("heading", { name }).waitFor();
const act = (page, name) => button(region(page, "Standing"), name).click();
const confirm = (page, name) => button(page.getByRole("dialog"), name).click();
const widthOf = (page) => page.evaluate(() => document.documentElement.scrollWidth);

async function visit(path, options) {
  const api = await gateway();
  const page = await open(api.loginUrl.replace("/#", `${path}#`), options);
  const issues = async () => (await api.get("/runs/run/converge")).body.issues;
  return { api, page, issues };
}

/** A model that runs the command which `commandFor` gives for its prompt, and then says that it is done. */
const shell = (commandFor) => async (request) =>
  request.afterTool ? "Done." : { shell: await commandFor(request.prompt) };

test("a change is read with its marks, its review and the evidence of each round", async () => {
  const code = `export const add = (a, b) => a + b;
/* ${HTML}
   spans lines */
export function load(read) {
  try { return read(); } catch {}
}
`;
  const { runId, issue } = await repository().converge({
    worker: worker(["echo '// soon' >> add.js", FIX, { "add.js": code }], { says: `**All** done ${HTML}` }),
    reviewer: reviewer([(prompt) => reject(prompt, "It needs `load`"), approve]),
    checks: [IS_FIXED],
    untestedBudgetMs: 60_000,
  });
  expect(issue.rounds.map(({ outcome }) => outcome)).toEqual(["rejected", "rejected", "accepted"]);
  const { page } = await visit(`/runs/${runId}`);
  await link(region(page, "Issues"), "Fix add").click();
  const [standing, diff, evidence] = ["Standing", "Diff", "Evidence"].map((name) => region(page, name));
  await shows(standing, "fails without this change");
  await shows(standing, issue.commit.slice(0, 7));
  await shows(region(page, "Review"), "The diff shows it.");

  await shows(diff.locator(".line.added .hljs-keyword"), "function");
  await shows(diff.locator(".line.added .hljs-comment"), "spans lines */");
  await shows(diff.locator(".line.added"), HTML);
  await diff.locator(".line", { hasText: "catch {}" }).getByRole("img", { name: "Flagged" }).waitFor();
  await shows(diff.getByRole("note").filter({ hasText: "Flagged, line 5" }), "It swallows an error.");
  await shows(diff.getByRole("note").filter({ hasText: "Untested" }), "the checks still pass");
  for (const text of ["What no test needs", "It swallows an error."]) await shows(evidence, text);
  await shows(evidence.locator("strong"), /^All$/);
  expect(await page.locator("#planted").count()).toBe(0);

  await link(page, `Round 1, ${IS_FIXED}: Failed`).click();
  await page.reload();
  await shows(evidence, "It exited with 1");
  await link(page, "Round 2, The change does what the issue asks: Failed").click();
  await shows(evidence.locator("code"), /^load$/);
  await link(evidence, "See the diff").click();
  await shows(standing, "This page shows round 2");
  await shows(region(page, "Review"), "It needs");
  expect(await button(page, "Merge").count()).toBe(0);
  await act(page, "Back to the change");
  await shows(diff, "spans lines");
  await button(standing, "Merge").waitFor();
});

test("a withheld test that fails is shown, and can be dropped with a comment", async () => {
  const wrong = { "test/wrong.test.js": nodeTest(["wrong", "assert.equal(add(1, 1), 3)"]) };
  const { runId, issue } = await repository().converge({ tester: worker(wrong), worker: worker(FIX), maxRounds: 1 });
  const { page } = await visit(`/runs/${runId}/issues/${issue.id}`);
  await stands(page, "Failed");
  await shows(region(page, "Evidence"), "Tests that the worker did not see");
  await button(page, "Send to the worker").click();
  await shows(page.getByRole("alert"), "Say what should change");
  await page.getByLabel("Comment on the whole change").fill("One and one are two");
  await page.getByLabel("test/wrong.test.js is wrong").check();
  const answer = page.waitForResponse("**/revise");
  await button(page, "Send to the worker").click();
  expect([(await answer).status(), (await answer).request().postDataJSON().dropTests]).toEqual([
    200,
    Object.keys(wrong),
  ]);
});

test("the second issue has its own diff, whose large, renamed and long-named files are readable on a phone", async () => {
  const long = `src/${"a-rather-long-folder/".repeat(6)}the-name-that-matters.js`;
  const large = Array.from({ length: 6_000 }, (_, n) => `export const value${n} = ${n};\n`).join("");
  const issues = { "issues/a.md": issueFile("a"), "issues/b.md": issueFile("b") };
  const repo = repository({ ...issues, "café.md": "# Notes\n\nOn coffee.\n" });
  const { runId } = await repo.converge({
    task: "issues",
    checks: [],
    worker: worker(({ prompt, rootDir }) => {
      if (prompt.includes("# Add a")) return { a: "the first\n" };
      repo.git("-C", rootDir, "mv", "café.md", "notes.md");
      return { b: "the second\n", "large.js": large, "nul.js": 'const hidden = "\0";\n', [long]: "1;\n" };
    }),
  });
  const { page } = await visit(`/runs/${runId}`, PHONE);
  await link(region(page, "Issues"), "Add b").tap();
  const diff = region(page, "Diff");
  await shows(diff, "the second");
  expect(await diff.getByText("the first").count()).toBe(0);
  await shows(diff, 'const hidden = "\\0";');
  await shows(diff, "renamed from café.md");
  const name = await diff.getByText("the-name-that-matters.js").boundingBox();
  expect([name.x + name.width < 390, await widthOf(page)]).toEqual([true, 390]);

  expect(await diff.locator(".line").count()).toBeLessThan(600);
  await button(diff, /^Show more/).tap();
  await shows(diff, "value2400");
});

test("candidates are compared, comments reach the worker, and only the commit that was read is merged", async () => {
  const prompts = [];
  const p = await project(
    shell((prompt) => {
      prompts.push(prompt);
      if (prompt.includes("From elsewhere")) return "echo '// elsewhere' >> add.js";
      if (prompt.includes("Name the sum")) return "echo '// the sum' >> add.js";
      return prompts.length === 1 ? FIX : `${FIX}; printf '// wordy\\n// indeed\\n' >> add.js`;
    }),
  );
  const ran = await p.smithers("converge", "Fix add", "--check", IS_FIXED, "--candidates", "2", "--no-review", ...QUICK)
    .done;
  const [{ id, winner, commit: first }] = ran.json.issues;
  const { api, page, issues } = await visit(`/runs/run/issues/${id}`);
  const [standing, diff] = ["Standing", "Diff"].map((name) => region(page, name));

  await link(page, "Compare 2 candidates").click();
  const [won, lost] = [winner, 3 - winner].map((n) => page.getByRole("article", { name: `Candidate ${n}` }));
  await shows(lost, "// wordy");
  await shows(won, "a + b");
  const tops = async () => Promise.all([won, lost].map(async (each) => (await each.boundingBox()).y));
  expect(new Set(await tops()).size).toBe(1);
  await page.setViewportSize(PHONE.viewport);
  expect([new Set(await tops()).size, await widthOf(page)]).toEqual([2, 390]);
  expect(await button(page, "Merge").count()).toBe(0);
  await act(page, "Back to the change");

  await button(diff, "Comment on removed line 1 of add.js").focus();
  expect(await diff.locator(".line button[tabindex='0']").count()).toBe(1);
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.getByLabel("Your comment on line 1 of add.js").waitFor();
  await page.keyboard.type("Name the sum");
  await page.keyboard.press("Control+Enter");
  await button(diff, "Comment on line 1 of add.js").and(page.locator(":focus")).waitFor();
  await page.getByLabel("Comment on the whole change").fill("Keep it short");
  await link(page, "Seats").click();
  await page.goBack();
  await page.reload();
  await shows(diff, "Name the sum");
  await button(page, "Send to the worker").click();
  await shows(standing, `This page still shows ${first.slice(0, 7)}`);
  await stands(page, "Ready");
  expect(prompts).toHaveLength(3);
  for (const said of ["Keep it short", 'line 1 of "add.js"', "Name the sum"]) expect(prompts[2]).toContain(said);
  await shows(region(page, "Comments"), "taken up in round 2");
  expect([await button(page, "Merge").count(), await diff.getByText("// the sum").count()]).toEqual([0, 0]);

  await act(page, "Read the new commit");
  await shows(diff, "// the sum");
  const [{ commit: second }] = await issues();
  await act(page, "Merge");
  await api.post("/runs/run/revise", { text: "From elsewhere" });
  await shows(standing, `This page still shows ${second.slice(0, 7)}`);
  await stands(page, "Ready");
  await shows(page.getByRole("dialog"), `Merge ${second.slice(0, 7)} into main?`);
  await confirm(page, "Merge");
  await shows(standing.getByRole("alert"), second.slice(0, 7));
  expect(p.git("show", "main:add.js")).toContain("a - b");

  await act(page, "Read the new commit");
  await shows(diff, "// elsewhere");
  const [{ commit: third }] = await issues();
  await act(page, "Merge");
  await confirm(page, "Merge");
  await stands(page, "Merged");
  expect(p.git("rev-parse", "main")).toBe(third);
  await shows(standing, "Nothing else needs you");

  await page.goto(new URL("/runs/run/diff?round=2", page.url()).href);
  await shows(diff, "// the sum");
  expect(await diff.getByText("// elsewhere").count()).toBe(0);
  await page.goto(new URL(`/runs/run/rounds?issue=${id}&round=1`, page.url()).href);
  await page.locator("#rounds:focus").waitFor();
});

test("a night's issues say how each truly stands, and are answered, retried, merged and closed on a phone", async () => {
  const names = [..."abcdef"];
  let isHeld = true;
  let isMended = false;
  const p = await project(
    shell(async (prompt) => {
      while (isHeld) await sleep(25);
      const [, name] = /# Add (\w)/.exec(prompt);
      if (name === "c" && !prompt.includes("Make it blue")) return "echo 'Which **colour**?' > .smithers-question";
      return "ef".includes(name) && !isMended ? "true" : `echo ${name} > ${name}`;
    }),
    { files: Object.fromEntries(names.map((name) => [`issues/${name}.md`, issueFile(name)])) },
  );
  const flags = ["--merge", "--no-review", "--max-rounds", "1", "--no-wait", ...QUICK];
  const running = p.smithers("converge", "issues", ...flags);
  await eventually(() => p.worker.requests.length === 4);
  const { page, issues } = await visit("/runs/run", PHONE);
  const rows = region(page, "Issues").getByRole("link");
  await rows.last().waitFor();
  expect(await rows.filter({ hasText: "Queued" }).locator("strong").allTextContents()).toEqual(["Add e", "Add f"]);

  // A file of the person's own is in the way of one merge.
  p.write({ b: "mine\n" });
  isHeld = false;
  await running.done;
  await shows(rows.filter({ hasText: "Add a" }), /^Merged/);
  await shows(rows.filter({ hasText: "Add b" }), "Not merged");
  await link(page, "Add b").tap();
  const standing = region(page, "Standing");
  await stands(page, "Not merged");
  await shows(standing, (await issues())[1].merge.problem.replaceAll("`", ""));
  await region(page, "Diff").locator(".line.added").tap();
  await page.getByLabel("Your comment on line 1 of b").fill("Never mind");
  await button(region(page, "Diff"), "Remove").tap();
  p.git("clean", "--force", "b");
  await act(page, "Merge");
  await confirm(page, "Merge");
  await stands(page, "Merged");

  const left = {
    async "Add c"() {
      await shows(standing.locator("strong"), /^colour$/);
      await page.getByLabel("Your answer").fill("Make it blue");
      await act(page, "Answer");
      await stands(page, "Merged");
    },
    async "Add e"() {
      isMended = true;
      await act(page, "Retry");
      await stands(page, "Merged");
    },
    async "Add f"() {
      await act(page, "Close");
      await page.getByLabel("Why").fill("Not wanted");
      await confirm(page, "Close the issue");
      await stands(page, "Closed");
      await shows(standing, "Not wanted");
    },
  };
  while (Object.keys(left).length > 0) {
    await link(standing, RegExp(`^Next: (${Object.keys(left).join("|")})`)).tap();
    const title = await page
      .getByRole("heading", { level: 1, name: RegExp(Object.keys(left).join("|")) })
      .textContent();
    await left[title]();
    delete left[title];
  }
  await shows(standing, "Nothing else needs you");
  expect(p.git("ls-tree", "--name-only", "main").match(/^\w$/gm).join("")).toBe("abcde");
  expect(await widthOf(page)).toBe(390);
});

test("a pull request is opened for the commit on the screen", async () => {
  const forge = await fakeGitHub({ files: BUGGY });
  for (const [name, value] of Object.entries(forge.env)) vi.stubEnv(name, value);
  const cwd = await forge.clone();
  await project(shell(() => FIX));
  const { api, page } = await visit("/");
  const options = { checks: [IS_FIXED], agents: ["worker"], review: false, untestedBudgetMs: 0 };
  const { body } = await api.post("/converge", { task: "Fix add", cwd, ...options });
  await page.goto(`${api.url}/runs/${body.runId}`);
  await link(region(page, "Issues"), "Fix add").click();
  await act(page, "Open a pull request");
  await confirm(page, "Open a pull request");
  const shown = link(region(page, "Standing"), /^#\d+$/);
  await shown.waitFor();
  const [pull, ...more] = await forge.pulls();
  expect([pull.state, pull.base, more]).toEqual(["open", "main", []]);
  await shows(region(page, "Diff"), pull.head.slice(0, 7));
  expect(await shown.getAttribute("href")).toMatch(RegExp(`/${pull.number}$`));
});
