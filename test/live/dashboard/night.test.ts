// The morning after a night of a dozen issues, at a desk and on a phone.
import { execSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { eventually } from "../../support/cli.ts";
import { gateway } from "../../support/gateway.ts";
import { exits, project } from "../../support/project.ts";
import { faultsOf, SCREENS } from "../support/audit.ts";
import { useBrowser } from "../support/browser.ts";
import { CHECK } from "../support/night/project.mjs";
import { useNight } from "../support/night.ts";

vi.setConfig({ testTimeout: 600_000 });

const open = useBrowser();
const morning = useNight();

const region = (page, name) => page.getByRole("region", { name, exact: true });
const button = (within, name) => within.getByRole("button", { name, exact: true }).first();
const link = (within, name) => within.getByRole("link", { name, exact: true }).first();

/** With Tab and Enter alone, so whatever is pressed can be reached, and shows that it has the focus. */
async function byKeyboard(target) {
  const { keyboard } = target.page();
  for (let tabs = 0; !(await target.evaluate((element) => element.matches(":focus"))); tabs++) {
    expect(tabs, `Tab does not reach ${target}`).toBeLessThan(200);
    await keyboard.press("Tab");
  }
  expect(await target.evaluate((element) => getComputedStyle(element).outlineStyle), `${target}`).toBe("solid");
  await keyboard.press("Enter");
}

test.each([
  ["at a desktop's width, by keyboard", SCREENS.desktop, byKeyboard],
  ["at a phone's width, by touch", SCREENS.phone, (target) => target.tap()],
])("every issue is merged or closed without the terminal, %s", async (_, screen, use) => {
  const night = await morning();
  const { git, titleOf } = night;
  const page = await open(night.urlOf(), screen);
  const press = async (target) => {
    await target.and(page.locator(':not([aria-disabled="true"])')).waitFor();
    await use(target);
  };
  const row = (section, title) => region(page, section).getByRole("article", { name: title, exact: true });
  const titlesIn = (section) => region(page, section).getByRole("heading", { level: 3 }).allTextContents();
  const standing = region(page, "Standing");
  const stands = (name) => standing.getByRole("heading", { name }).waitFor();
  const overview = () => press(link(page, "Overview"));
  const visit = (section, id) => press(link(row(section, titleOf(id)), titleOf(id)));
  /** What lands is the very change that the page showed. */
  async function merge(id) {
    const { commit } = (await night.issues())[id];
    await press(button(standing, "Merge"));
    await press(button(page.getByRole("dialog", { name: `Merge ${commit.slice(0, 7)} into main?` }), "Merge"));
    await stands(/^Merged/);
    expect(git("show", "--format=%s", "main")).toBe(git("show", "--format=%s", commit));
    await overview();
  }

  await page.getByRole("heading", { level: 1, name: /need you/ }).waitFor();
  for (const [section, ids] of Object.entries({
    "Ready to merge": ["bulk-discount", "use-intl", "explain-cents", "csv-export"],
    Merged: ["leap-day", "round-tax"],
    "At work": ["credit-notes"],
  })) {
    expect((await titlesIn(section)).sort()).toEqual(ids.map(titleOf).sort());
  }
  await row("Queued", titleOf("vat-numbers")).waitFor();
  expect(git("rev-list", "--count", "main")).toBe("3");
  night.release();

  await press(button(row("Needs you", "Release 2.4.0"), "Approve"));
  await press(button(row("Needs you", "Refresh exchange rates"), "Close"));
  await press(button(page.getByRole("dialog"), "Close it"));

  await visit("Needs you", "rename-sum");
  await standing.getByRole("listitem").getByText("deprecated alias", { exact: true }).waitFor();
  await page.getByLabel("Your answer").fill("Keep it as an alias.");
  await press(button(standing, "Answer"));
  await stands(/^Merged/);
  await overview();

  await visit("Ready to merge", "bulk-discount");
  await page.getByRole("note").getByText("Flagged, line 6").waitFor();
  await page.getByRole("note").getByText("quantity > BULK_QUANTITY").waitFor();
  const line = button(page, "Comment on line 13 of src/price.js");
  // Of a file's lines only one is a stop for Tab, and the arrow keys reach the others.
  if (use === byKeyboard) await line.focus();
  await press(line);
  await page.keyboard.type("Test an order of exactly 100.");
  await press(button(page, "Done"));
  await press(button(page, "Send to the worker"));
  await eventually(async () => (await night.issues())["bulk-discount"].rounds[1]?.outcome === "accepted");
  await press(button(standing, "Read the new commit"));
  await region(page, "Diff").getByText("the discount starts at 100").waitFor();
  await merge("bulk-discount");

  await visit("Ready to merge", "csv-export");
  await press(link(page, "Compare 2 candidates"));
  await page
    .getByRole("article", { name: /^Candidate/ })
    .getByText("Not chosen")
    .waitFor();
  await press(button(standing, "Back to the change"));
  await merge("csv-export");

  await visit("Needs you", "node-22");
  await standing.getByText("only a person merges it").waitFor();
  await merge("node-22");
  for (const id of ["use-intl", "explain-cents", "credit-notes", "vat-numbers"]) {
    await visit("Ready to merge", id);
    await merge(id);
  }

  for (const id of ["send-by-mail", "pdf-export"]) {
    await press(link(page, titleOf(id)));
    await press(button(standing, "Close"));
    await press(button(page.getByRole("dialog"), "Close the issue"));
    await stands(/^Closed/);
    await overview();
  }
  await page.getByRole("heading", { level: 1, name: "Nothing needs you" }).waitFor();

  const issues = Object.values(await night.issues());
  const merged = issues.filter(({ state }) => state === "merged");
  const rest = issues.filter((issue) => !merged.includes(issue)).map(({ id, state }) => `${id} ${state}`);
  expect(rest).toEqual(["pdf-export closed", "send-by-mail closed"]);
  const titles = merged.map(({ title }) => title).sort();
  expect(titles).toHaveLength(10);
  expect((await titlesIn("Merged")).sort()).toEqual(titles);
  expect(git("log", "--format=%s", "main").split("\n").slice(0, -1).sort()).toEqual(titles);
  expect([git("status", "--porcelain"), git("ls-files", "src/pdf.js")]).toEqual(["", ""]);
  expect(execSync(CHECK, { cwd: night.dir, encoding: "utf8" })).toMatch(/pass 9\n. fail 0/);
});

/** What the night has none of: a failover, a wait for quota, a form and a spent budget. */
async function moreRuns() {
  const schemas = `plan: z.object({ db: z.enum(["pg", "lite"]), size: z.number(), tags: z.array(z.string()),
    owner: z.object({ team: z.string(), note: z.string().nullable() }) })`;
  const p = project(
    `<Do id="survey" agent={[walled("team", 3e6), agent]} /><Parallel><Do id="migrate" agent={walled("team", 3e6)} />
      <HumanTask id="ask" output={outputs.plan} prompt="Which **database** should it be?" /></Parallel>`,
    { schemas },
  );
  await exits(3, p.up("--no-wait"));
  p.edit(`<Do id="a" /><Do id="b" />`);
  await exits(3, p.start(["up", "flow.tsx", "--run-id", "spent", "--budget-attempts", "1"]));
}

/** By name: a path, something that is there once it has loaded, and the buttons that open its dialogs. */
const VIEWS = {
  overview: ["/", "Ready to merge", "Close"],
  ownerless: ["/runs/rates", "No owner", "Cancel run"],
  "new-task": ["/new", "Once it is proven"],
  ready: ["/runs/pricing/issues/bulk-discount", "Flagged, line", "Merge", "Close"],
  candidates: ["/runs/export/issues/csv-export?left=1&right=2", "Not chosen"],
  merged: ["/runs/nightly/issues/leap-day?evidence=1", "1900 and 2100"],
  held: ["/runs/nightly/issues/node-22", "node: [20, 22]"],
  asking: ["/runs/nightly/issues/rename-sum", "deprecated alias"],
  failed: ["/runs/nightly/issues/pdf-export", "an invoice is a PDF"],
  working: ["/runs/morning/issues/credit-notes", "Follow the work"],
  runs: ["/runs", "Release 2.4.0"],
  issues: ["/runs/nightly", "Rename sum"],
  transcript: ["/runs/pricing?task=:converge/bulk-discount/1/work", "What changed", "Run again"],
  activity: ["/runs/morning/activity", "I will start", "Steer", "Cancel run"],
  output: ["/runs/pricing/output", "Tokens and cost"],
  form: ["/runs/run", "database"],
  budget: ["/runs/spent", "Timeline", "Resume"],
  seats: ["/seats", "41% used"],
  "not-found": ["/nowhere", "no such page"],
};

/** Runs in the page. To load it again would also load axe again. */
function goTo(path) {
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
}

test("no view has a serious fault of accessibility, at either width, in light or dark", async () => {
  const unused = await gateway();
  const night = await morning();
  await moreRuns();
  const faults = [];
  const audit = async (page, name) => faults.push(...(await faultsOf(page, name)));
  for (const screen of Object.values(SCREENS)) {
    const first = await open(`${unused.url}/#login=wrong`, screen);
    await audit(first, "login");
    await first.goto(unused.loginUrl);
    await first.getByText("Nothing has run yet").waitFor();
    await audit(first, "welcome");
    await first.keyboard.press("?");
    await first.getByRole("dialog").waitFor();
    await audit(first, "keyboard-dialog");

    const page = await open(night.urlOf(), { ...screen, reducedMotion: "reduce" });
    await link(page, "Overview").waitFor();
    for (const [name, [path, text, ...dialogs]] of Object.entries(VIEWS)) {
      await page.evaluate(goTo, path);
      await page.getByText(text).first().waitFor();
      await audit(page, name);
      expect(await page.evaluate(() => document.getAnimations().length), name).toBe(0);
      for (const label of dialogs) {
        await button(page, label).click();
        await page.getByRole("dialog").waitFor();
        await audit(page, `${name}-${label.toLowerCase().replace(" ", "-")}-dialog`);
        await page.keyboard.press("Escape");
        await button(page, label).and(page.locator(":focus")).waitFor();
      }
    }
    await page.evaluate(goTo, VIEWS.ready[0]);
    await button(page, "Comment on line 13 of src/price.js").click();
    await page.keyboard.type("Is it 100, or over 100?");
    await audit(page, "commenting");
  }
  expect(faults).toEqual([]);
});
