// What the page says of an action, a cost and a time, and what its forms send and keep.
import { expect, test, vi } from "vitest";
import { eventually } from "../../support/cli.ts";
import { project as convergence } from "../../support/converge-cli.ts";
import { gateway } from "../../support/gateway.ts";
import { exits, project } from "../../support/project.ts";
import { useBrowser } from "../support/browser.ts";

vi.setConfig({ testTimeout: 300_000 });

const open = useBrowser();
const PHONE = { viewport: { width: 390, height: 800 }, isMobile: true, hasTouch: true };

async function visit(path, options) {
  const api = await gateway();
  return { api, page: await open(api.loginUrl.replace("/#", `${path}#`), options) };
}

const click = (within, name) => within.getByRole("button", { name, exact: true }).click();
const shows = (within, text) => within.getByText(text).first().waitFor();
const textbox = (page, name) => page.getByRole("textbox", { name });

test("a form has a real field for each part of an answer, asks for what is missing, and keeps what is typed", async () => {
  const schemas = `plan: z.object({
    title: z.string(), reason: z.string().nullable(), spare: z.string().nullable(),
    owner: z.object({ team: z.enum(["web", "api"]), pager: z.boolean().optional() }),
    regions: z.array(z.enum(["eu", "us", "asia"])).describe("Where it goes first"),
    steps: z.array(z.object({ command: z.string(), minutes: z.int() })),
  })`;
  const p = project(`<HumanTask id="ask" output={outputs.plan} prompt="How?" /><Do id="go" needsApproval />`, {
    schemas,
  });
  const running = p.up();
  await eventually(() => p.status() === "waiting-approval");
  const { page } = await visit("/runs/run", PHONE);
  await textbox(page, "reason").fill("hello");
  await page.getByLabel("team").selectOption("api");
  await page.getByLabel("asia").check();
  for (const [at, command] of ["dropped", "deploy"].entries()) {
    await click(page, "Add to steps");
    await textbox(page, "command").nth(at).fill(command);
  }
  await click(page, "Remove steps 1");
  await page.getByLabel("minutes").fill("5");

  await click(page, "Answer");
  await textbox(page, "title").and(page.locator(":focus:invalid")).waitFor();
  await textbox(page, "title").fill(" ");
  await click(page, "Answer");
  await shows(page.getByRole("alert"), "Fill in title.");
  await textbox(page, "title").fill("Ship");
  await page.reload();
  await textbox(page, "title").waitFor();
  await click(page, "Answer");

  await page.getByLabel("Note on go").fill("Looks right");
  expect(p.outputs().ask).toEqual({
    title: "Ship",
    reason: "hello",
    spare: null,
    owner: { team: "api" },
    regions: ["asia"],
    steps: [{ command: "deploy", minutes: 5 }],
  });
  await page.getByRole("link", { name: "Seats" }).click();
  await page.goBack();
  expect(await page.getByLabel("Note on go").inputValue()).toBe("Looks right");
  await page.getByRole("link", { name: "Activity" }).click();
  await shows(page.getByRole("log"), /\S answered "ask": {"title":"Ship"/);
  await click(page, "Approve");
  await exits(0, running);
  await shows(page.getByRole("log"), /\S approved "go": Looks right/);
  await eventually(() => page.evaluate(() => Object.keys(localStorage).every((key) => !key.includes("draft"))));
});

test("steering outlasts its task, a spent budget is refused until it is raised, and cost and time are true", async () => {
  const p = project(
    `<Do id="a" agent={priced("a", 5)} /><Do id="free" agent={priced("a")} />
    <Do id="b" agent={priced("b", 0.1)} /><Do id="c" agent={priced("b", 0)} /><Timer id="t" until="2099-01-01T12:00:00Z" />`,
    {
      setup: `const priced = (model, costUsd) => ({ id: model, model,
      generate: async ({ taskContext }) => ({ output: await work(taskContext), usage: { inputTokens: 9, costUsd } }) });`,
    },
  );
  p.hold("a");
  const running = p.up("--budget-attempts", "3");
  await eventually(() => p.calls()[0]);
  const { api, page } = await visit("/runs/run", { timezoneId: "Asia/Kolkata" });
  const dialog = page.getByRole("dialog");
  await click(page, "Steer task");
  await page.keyboard.type("Mind the tests");
  p.release("a");
  await exits(3, running);
  await shows(dialog, "No agent is at work there now");
  await click(dialog, "Send");
  await shows(dialog.getByRole("alert"), "No agent is at work");
  await page.reload();
  await click(page, "Unsent message");
  expect(await dialog.getByRole("textbox").inputValue()).toBe("Mind the tests");
  await click(dialog, "discard it");
  await shows(page.locator(".totals"), "at least $5.10");

  await click(page, "Resume");
  await shows(dialog, "limit 3 · used 3");
  await click(dialog, "Resume");
  await shows(dialog.getByRole("alert"), "It would pause again at once");
  await dialog.getByLabel("Attempts").fill("9");
  await dialog.getByLabel("Time from now").fill("soon");
  await click(dialog, "Resume");
  await shows(dialog.getByRole("alert"), "such as 45m or 8h");
  await dialog.getByLabel("Time from now").fill("1h 30m");
  await click(dialog, "Resume");
  await shows(page.locator(".verdict"), "until Thu Jan 1 17:30 UTC+5:30");
  expect((await api.get("/runs/run")).body.budget).toEqual({ attempts: 9, timeMs: 5_400_000 });
});

test("Retry calls the worker that gave up, and Run again takes back nothing that is merged", async () => {
  let mended = false;
  const p = await convergence(({ afterTool }) => (afterTool ? "Done." : { shell: mended ? "echo new > a" : "true" }));
  const flags = ["--check", "test -s a", "--no-review", "--merge", "--max-rounds", "1", "--untested-budget", "0"];
  await exits(1, p.start(...flags));
  mended = true;
  const { api, page } = await visit("/runs/run?task=:converge/baseline");
  await click(page.locator(".run-head"), "Retry");
  await shows(page, "Trying fix-add again.");
  await page.getByRole("heading", { level: 1, name: "Finished" }).waitFor();
  const merged = (await api.get("/runs/run/converge")).body;
  expect(merged.issues).toMatchObject([{ merge: { merged: true } }]);

  await click(page, "Run again");
  await click(page, "Run it again");
  await shows(page, "fix-add is already merged");
  expect((await api.get("/runs/run/converge")).body).toEqual(merged);
});
