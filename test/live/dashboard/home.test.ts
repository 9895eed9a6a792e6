// The first page and the form that starts a task, in a real browser on a real gateway.
import { expect, test, vi } from "vitest";
import { start } from "../../support/cli.ts";
import { FIX } from "../../support/converge.ts";
import { project as convergence } from "../../support/converge-cli.ts";
import { gateway } from "../../support/gateway.ts";
import { recordWatcher } from "../../support/overview.ts";
import { exits, project } from "../../support/project.ts";
import { useBrowser } from "../support/browser.ts";

vi.setConfig({ testTimeout: 300_000 });

const open = useBrowser();
const PHONE = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };

const region = (page, name) => page.getByRole("region", { name, exact: true });
const click = (within, name) => within.getByRole("button", { name, exact: true }).click();
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();

test("a failed run and a run whose process was killed need me, until I deal with them from the first page", async () => {
  const p = project(`{ctx.runId === "gate"
    ? <Approval id="ship" output={outputs.decision} request={{ title: "Ship it?" }} />
    : <Task id="t" output={outputs.step} noRetry>{() => { if (!has("mended")) throw new Error("<b>It broke.</b>"); return { value: "" }; }}</Task>}`);
  p.write({
    "program.mjs": `import { createSmithers, runWorkflow } from ${JSON.stringify(new URL("../../../dist/index.js", import.meta.url))};
      const { Workflow, Task, smithers } = createSmithers({});
      const die = Task({ id: "t", output: (await import(${JSON.stringify(import.meta.resolve("zod"))})).z.object({}), children: () => process.kill(process.pid, "SIGKILL") });
      await runWorkflow(smithers(() => Workflow({ name: "program", children: die })), { runId: "killed" });`,
  });
  const page = await open((await gateway()).loginUrl, PHONE);
  await heading(page, "Nothing has run yet");
  const up = (id) => p.start(["up", "flow.tsx", "--run-id", id, "--no-wait"]);
  await Promise.all([exits(1, up("broken")), exits(1, up("hopeless")), exits(3, up("gate"))]);
  await start([], { cli: "program.mjs", cwd: p.dir }).done;
  await heading(page, "4 things need you");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

  const row = (id) =>
    region(page, "Needs you")
      .getByRole("article")
      .filter({ hasText: `run ${id}` });
  await row("killed").getByText("Nobody will resume it").waitFor();
  await row("broken").getByText("<b>It broke.</b>").waitFor();
  await click(row("gate"), "Approve");
  await heading(page, "3 things need you");
  await click(row("hopeless"), "Close");
  await click(page.getByRole("dialog"), "Close it");
  await heading(page, "2 things need you");
  p.write({ mended: "" });
  await click(row("broken"), "Retry");
  await heading(page, "1 thing needs you");
  await click(row("killed"), "Close");
  await click(page.getByRole("dialog"), "Close it");
  await heading(page, "Nothing needs you");

  await page.reload();
  await region(page, "Ended").getByRole("article").nth(3).waitFor();
});

test("a task is refused with its draft kept, and is then started and followed until it is ready", async () => {
  const repo = await convergence([{ shell: FIX }, "Done."]);
  repo.commit({
    ".smithers/config.toml": `checks = ["grep -qF 'a + b' add.js"]\nuntestedBudgetMs = 0\nreviewers = ["judge"]\n`,
  });
  recordWatcher(repo.dir, {});
  repo.write({ "add.js": "// Half an edit.\n" });
  const page = await open((await gateway()).loginUrl);
  await page.getByRole("link", { name: "New task" }).click();
  await page.getByText("It must pass grep").waitFor();
  expect(await page.getByLabel("Open a pull request").isDisabled()).toBe(true);
  await page.getByLabel("What should change?").fill("Fix add");
  await page.getByLabel("Agent").selectOption("worker");
  await click(page, "Start");
  await page.getByRole("alert").getByText("uncommitted changes in add.js").waitFor();

  await page.reload();
  expect(await page.getByLabel("What should change?").inputValue()).toBe("Fix add");
  repo.git("checkout", "add.js");
  await click(page, "Start");
  const ready = region(page, "Ready to merge").getByRole("article", { name: "Fix add" });
  await ready.getByText("Proof: tested").waitFor();
  expect(await ready.getByRole("link", { name: "Review" }).getAttribute("href")).toMatch(
    /^\/runs\/\w+\/issues\/fix-add$/,
  );

  repo.git("merge", "--quiet", repo.git("branch", "--list", "--format=%(refname)", "smithers/*"));
  await region(page, "Merged").getByRole("article", { name: "Fix add" }).waitFor();
});
