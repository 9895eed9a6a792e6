// The dashboard in a real browser, on a real gateway, with runs in processes of their own.
import { scriptedAgent } from "smithers-orchestrator/testing";
import { expect, test, vi } from "vitest";
import { eventually } from "../../support/cli.ts";
import { OK, resume, run, Step } from "../../support/engine.tsx";
import { gateway } from "../../support/gateway.ts";
import { exits, project } from "../../support/project.ts";
import { useBrowser } from "../support/browser.ts";

// Each test has a browser, a gateway and several runs going.
vi.setConfig({ testTimeout: 300_000 });

const open = useBrowser();
const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
const HTML = `<img src=x onerror="document.title='taken'"><b id="planted">bold</b>`;

async function visit(path = "/runs", options = {}) {
  const api = await gateway();
  const page = await open(api.loginUrl.replace("/#", `${path}#`), options);
  return { api, page };
}

const region = (page, name) => page.getByRole("region", { name, exact: true });
const click = (within, name) => within.getByRole("button", { name, exact: true }).click();
const shows = (within, text) => within.getByText(text).first().waitFor();
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const tab = (page, name) => page.getByRole("link", { name, exact: true }).click();
const row = (page, name) => page.getByRole("treeitem", { name });

test("a failover is watched live, and then a task is approved", async () => {
  const first = `worker("first", async ({ onEvent, taskContext }) => {
    onEvent({ type: "text", text: "Reading the parser." });
    await work(taskContext, { prompt: "wall" });
    throw wall(Date.now() + 600_000);
  })`;
  const p = project(`<Do id="fix" agent={[${first}, worker("second")]} />
    <Approval id="ship" output={outputs.decision} request={{ title: "Ship it?" }} />`);
  p.hold("wall");
  const { page } = await visit();
  await shows(page, "No runs yet");
  expect(page.url()).not.toContain("login");
  let loads = 0;
  page.on("load", () => loads++);

  const running = p.up();
  await region(page, "Under way").getByRole("link").click();
  await shows(page.getByRole("log"), "Reading the parser.");
  const timeline = region(page, "Timeline");
  await timeline.getByRole("link", { name: "fix on first · Running" }).waitFor();
  p.release("wall");
  await shows(timeline, "moved from first to second (out of quota)");
  await timeline.getByRole("link", { name: "fix on first · Out of quota" }).waitFor();
  await timeline.getByRole("link", { name: "fix on second · Succeeded" }).waitFor();
  await shows(row(page, "fix"), "first → second");

  await tab(page, "Runs");
  await shows(region(page, "Needs you"), "Ship it?");
  await page.getByLabel("Note on ship").fill("Looks right");
  await click(page, "Approve");
  await shows(region(page, "Ended in the last 24 hours"), "Finished");
  await running.done;
  expect(p.outputs().ship).toMatchObject({ approved: true, note: "Looks right" });

  await page.goBack();
  await row(page, "fix").click();
  await shows(region(page, "Output"), p.outputs().fix.value);
  await tab(page, "Output");
  expect(await page.getByRole("row", { name: "second-1" }).getByRole("cell").allTextContents()).toEqual([
    "1",
    "1",
    "100",
    "$0.25",
  ]);
  expect(loads).toBe(0);
});

test("a stale page and a double click approve only the request that was shown", async () => {
  const p = project(`<Loop maxIterations={3}>
      <Approval id="go" output={outputs.decision} request={{ title: "Round " + ctx.iteration + "?" }} />
    </Loop><Do id="prod" needsApproval />`);
  const running = p.up();
  const { api, page } = await visit();
  await shows(page, "Round 0?");
  // The click leaves only once someone else has approved what the page shows.
  await page.route(
    "**/approve",
    async (route) => {
      await api.post("/runs/run/approve");
      await eventually(() => p.node("go").iteration === 1 && p.node("go").state === "waiting");
      await route.continue();
    },
    { times: 1 },
  );
  const refused = page.waitForResponse("**/approve");
  await click(page, "Approve");
  expect((await refused).status()).toBe(400);
  await shows(page, "has had its reply");
  await shows(page, "Round 1?");

  // A second click, at the very moment that the next request takes this one's place.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      if (!document.body.textContent.includes("Round 2?")) return;
      observer.disconnect();
      document.querySelector(".reply .primary").click();
    });
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
  });
  await click(page, "Approve");
  await shows(page, "Round 2?");
  await click(page, "Deny");
  await exits(1, running);
  expect([Object.keys(p.outputs()), p.calls()]).toEqual([["go#0", "go#1"], []]);
});

test("a denial on the page beats an approval that is still queued", async () => {
  const agent = scriptedAgent(OK);
  const workflow = Step({ agent, needsApproval: true });
  const first = await run(workflow);
  const { page } = await visit(`/runs/${first.runId}`);
  await click(page, "Approve");
  await shows(page, "The approval is kept, and has yet to take effect. The program that started");
  await shows(region(page, "Why it is held up"), /Kept until the run is resumed: .* approved "task"/);
  await click(page, "Deny");
  await shows(page, "The denial is kept");
  await click(page, "Approve");
  await shows(page, "A denial of that request is already queued");
  expect([(await resume(workflow, first)).status, agent.calls]).toEqual(["failed", []]);
});

test("a task of nested loops is run again in the iteration that is shown", async () => {
  const p = project(
    `<Loop id="outer" maxIterations={2}><Loop id="inner" maxIterations={2}><Do id="t" /></Loop></Loop>`,
  );
  await exits(0, p.up());
  const { page } = await visit("/runs/run?task=0.1:t");
  await click(page, "Run again");
  await click(page, "Run it again");
  await eventually(() => p.calls().length > 4 && p.status() === "finished");
  expect(p.inspect().nodes.map(({ attempts }) => attempts.length)).toEqual([1, 2, 2, 2]);
});

test("a run that keeps growing says so, and is resumed under the limit that it suggests", async () => {
  const p = project(
    `{Array.from({ length: Math.min(9, ctx.outputs.step.length + 1) }, (_, n) => <Do id={"t" + n} />)}`,
  );
  await exits(3, p.up("--budget-growth", "2"));
  const { page } = await visit("/runs/run");
  await shows(region(page, "Why it is held up"), "The workflow keeps growing");
  await click(page, "Resume");
  expect(await page.getByLabel("Added tasks").inputValue()).toBe("6");
  await click(page.getByRole("dialog"), "Resume");
  await eventually(() => p.status() === "finished");
});

test("HTML from an agent or a workflow shows as text", async () => {
  const setup = `const HTML = ${JSON.stringify(HTML)};
    const marked = { id: HTML, async generate({ onEvent }) {
      onEvent({ type: "text", text: "Said " + HTML });
      onEvent({ type: "tool-call", id: "1", name: "Tool", input: { command: "Ran " + HTML } });
      onEvent({ type: "tool-result", id: "1", output: "\\x1b[31mGot " + HTML });
      return { output: { value: "Made <b id=planted>" } };
    } };`;
  const p = project(
    `<Do id="a" label={HTML} agent={marked} />
    <Task id="b" output={outputs.step} noRetry continueOnFail>{() => { throw new Error("Threw " + HTML); }}</Task>
    <Approval id="c" output={outputs.decision} request={{ title: "Asked " + HTML }} />`,
    { setup },
  );
  await exits(3, p.up("--no-wait"));
  const { page } = await visit();
  const isInert = async () => expect(await page.locator("#planted, main img").count()).toBe(0);
  await shows(page, `Asked ${HTML}`);
  await isInert();
  await region(page, "Needs you").getByRole("link").click();
  await row(page, HTML).click();
  await page.getByText(`Ran ${HTML}`).click();
  for (const text of [`Said ${HTML}`, `Threw ${HTML}`, "Made <b id=planted>"]) await shows(page, text);
  expect(await page.getByText("Got <img").textContent()).toBe(`Got ${HTML}`);
  await isInert();
  await tab(page, "Activity");
  await shows(page.getByRole("log"), `Threw ${HTML}`);
  await isInert();
});

test("a question is answered in a form, a denial fails the run, and a retry asks again", async () => {
  const schemas = `plan: z.object({ db: z.enum(["pg", "lite"]), size: z.number().max(9), drop: z.boolean(),
    tags: z.array(z.string()), note: z.string().optional() })`;
  const p = project(
    `<HumanTask id="ask" output={outputs.plan} prompt="Which?" />
    <HumanTask id="hinted" output={outputs.step} prompt="Name?" suggestion={{ value: "this" }} />
    <HumanTask id="spare" output={outputs.step} prompt="More?" optional />
    <Do id="last" needsApproval />`,
    {
      schemas,
    },
  );
  await exits(3, p.up("--no-wait"));
  const { page } = await visit("/runs/run", PHONE);
  await page.getByLabel("db").selectOption("lite");
  await page.getByLabel("size").fill("12");
  await page.getByLabel("drop").selectOption("No");
  await click(page, "Add to tags");
  await page.getByRole("textbox", { name: "tags 1" }).fill("a");
  await click(page, "Answer");
  await shows(page.getByRole("alert"), "size");
  await page.getByLabel("size").fill("3");
  await click(page, "Answer");
  await click(page, "Take the suggestion");
  await click(page, "Skip");
  await page.getByLabel("Note on last").waitFor();
  expect([p.outputs().hinted, p.node("spare").state]).toEqual([{ value: "this" }, "skipped"]);
  expect(p.outputs().ask).toEqual({ db: "lite", size: 3, drop: false, tags: ["a"] });

  await click(page, "Deny");
  await heading(page, "sample Failed");
  await click(page, "Retry");
  await click(page, "Approve");
  await heading(page, "sample Finished");
  await shows(page.getByRole("log"), "Succeeded");
});

test("a parked run says why, and is unblocked, steered and cancelled", async () => {
  const heeds = `{ id: "only", capabilities: { steering: "mid-turn" }, async generate({ steering, onEvent, abortSignal }) {
    if (!has("lifted")) throw wall(Date.now() + 3_000_000);
    onEvent({ type: "limits", windows: [{ id: "week", label: "Week", usedPercent: 41, resetsAt: Date.now() + 864e5 }] });
    (async () => { for await (const text of steering) onEvent({ type: "text", text: "Heard: " + text }); })();
    await sleep(600_000, null, { signal: abortSignal });
  } }`;
  const p = project(`<Do id="a" agent={${heeds}} />`);
  await exits(3, p.up("--no-wait"));
  const { page } = await visit("/runs/run");
  const why = region(page, "Why it is held up");
  await shows(why, "Weekly limit reached.");
  await shows(region(page, "Timeline"), "for quota");

  await tab(page, "Seats");
  const seat = region(page, "only");
  await shows(seat, /Back in \d+m/);
  const before = await seat.textContent();
  await eventually(async () => (await seat.textContent()) !== before);
  p.write({ lifted: "" });
  await click(seat, "Unblock");
  await shows(seat, "41% used");

  await page.goBack();
  await click(page, "Steer task");
  await page.keyboard.type("Try the tests first");
  await page.keyboard.press("Control+Enter");
  await shows(page.getByRole("log"), "Heard: Try the tests first");
  await shows(page.getByRole("log"), /\S steered "a": Try the tests first/);
  await click(page, "Cancel run");
  await click(page, "Back");
  expect(p.status()).toBe("running");
  await click(page, "Cancel run");
  await click(page, "Cancel the run");
  await heading(page, "sample Cancelled");
});

test("a run that has spent its budget is resumed with a larger one, and a task is run again", async () => {
  const p = project(`<Do id="a" /><Do id="b" />`);
  const { api, page } = await visit();
  await api.post("/runs", { file: "flow.tsx", cwd: p.dir, runId: "ü:1", budget: { attempts: 1 } });
  await region(page, "Needs you").getByRole("link").click();
  await click(page, "Resume");
  await page.getByLabel("Attempts").fill("5");
  await click(page.getByRole("dialog"), "Resume");
  await heading(page, "sample Finished");
  await shows(page.getByRole("log"), "Succeeded");
  await click(page, "Run again");
  await click(page, "Run it again");
  await eventually(() => p.calls("b").length === 2);
  await shows(region(page, "Output"), p.calls("b")[1].value);
  await shows(page.getByRole("log"), "Attempt 2");
});

test("the keyboard reaches any task of a large run, in its own iteration of nested loops", async () => {
  const p = project(`<Loop id="outer" until={false} maxIterations={2}>
      <Loop id="inner" until={false} maxIterations={1}><Do id="deep" /></Loop></Loop>
    <Parallel>{Array.from({ length: 500 }, (_, n) => <Task id={"t" + n} output={outputs.step}>{{ value: "v" + n }}</Task>)}</Parallel>`);
  await exits(0, p.up());
  const { page } = await visit("/", { colorScheme: "dark" });
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await shows(page, "sample");
  await press("j", "Enter");
  await page.getByRole("tree").waitFor();
  await press("j", "End", "Enter");
  await shows(region(page, "Output"), '"v499"');
  expect(await page.getByRole("treeitem").count()).toBeLessThan(100);

  await press("Home", "ArrowDown", "ArrowRight", "j", "j", "j", "Enter");
  await shows(region(page, "Output"), p.outputs()["deep#0.0"].value);
  expect(await page.getByRole("log").getByText("Attempt 1").count()).toBeLessThan(2);
  await press("/");
  await page.keyboard.type("t123");
  await press("Enter", "End", "Enter");
  await shows(region(page, "Output"), '"v123"');

  await press("]");
  await region(page, "Activity").waitFor();
  await press("s");
  await heading(page, "Seats");
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press("t");
  await page.reload();
  await heading(page, "Seats");
  expect([dark, await background()]).toEqual(["rgb(19, 21, 20)", "rgb(247, 246, 242)"]);
  await press("?");
  await page.getByRole("dialog", { name: "Keyboard" }).waitFor();
});

test("a wrong link, a lost gateway and a changed token are each explained", async () => {
  const p = project(`<Do id="a" />`);
  const first = await gateway();
  const page = await open(`${first.url}/runs/none#login=wrong`);
  await shows(page.getByRole("alert"), "This link is wrong or has expired");
  await page.goto(first.loginUrl.replace("/#", "/runs/none#"));
  await shows(page.getByRole("alert"), "none");
  await tab(page, "Runs");
  await shows(page, "No runs yet");

  const restart = async (running, options) => {
    running.child.kill("SIGKILL");
    await running.done;
    await shows(page, "Reconnecting…");
    return gateway(["--port", new URL(first.url).port], options);
  };
  const second = await restart(first);
  await exits(0, p.up());
  await shows(region(page, "Ended in the last 24 hours"), "Finished");
  await shows(page, "Live");
  await restart(second, { token: "another" });
  await heading(page, "Log in to Smithers");
});
