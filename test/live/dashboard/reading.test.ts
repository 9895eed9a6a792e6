// What agents write, and many windows at once.
import { expect, test } from "vitest";
import { gateway } from "../../support/gateway.ts";
import { exits, project, whileRunning } from "../../support/project.ts";
import { LAN_NAME, useBrowser } from "../support/browser.ts";

const open = useBrowser();

const SAID = `## The plan

Use **UTC** in \`parse<T>()\`, as [the manual](https://example.com/?a=1&amp;b=2) says &amp; no more.

1. First
   - [x] Nested

| Zone | Passes |
| ---- | -----: |
| UTC  |      3 |

\`\`\`js
const a = "<b id=planted>";
\`\`\`

<img id="planted" src="x" onerror="document.title='taken'"> ![chart](https://example.com/chart.png)
[script](javascript:alert(1)) [inside](/seats) &#x202e;turned`;

test("Markdown is drawn in a transcript, an output and a question, and nothing in it runs or loads", async () => {
  const setup = `const SAID = ${JSON.stringify(SAID)};
    const writer = { id: "writer", async generate({ onEvent }) {
      for (const text of SAID.split(/(?<= )/)) onEvent({ type: "text", text });
      onEvent({ type: "tool-call", id: "1", name: "Bash", input: { command: "npm test" } });
      onEvent({ type: "text", text: "> ".repeat(5000) + "tangled" });
      return { output: { value: "Fixed:\\n\\n- **dates**" } };
    } };`;
  const p = project(
    `<Do id="a" agent={writer} /><Approval id="b" output={outputs.decision} request={{ title: SAID }} />`,
    {
      setup,
    },
  );
  await exits(3, p.up("--no-wait"));
  const page = await open((await gateway()).loginUrl.replace("/#", "/runs/run?task=:a#"));
  await page.getByRole("log").getByText("tangled").waitFor();

  for (const place of [page.getByRole("log"), page.getByRole("region", { name: "Why it is held up" })]) {
    const said = place.locator(".markdown").first();
    const texts = (selector) => said.locator(selector).allTextContents();
    expect(await Promise.all(["strong", "code", "ol ul li", "td", "pre"].map(texts))).toEqual([
      ["UTC"],
      ["parse<T>()"],
      ["Nested"],
      ["UTC", "3"],
      ['const a = "<b id=planted>";'],
    ]);
    expect(await said.textContent()).toMatch(/says & no more.*<img id="planted".*script inside turned$/);
    expect(await said.locator("a").evaluateAll((all) => all.map((a) => [a.text, a.href, a.target, a.rel]))).toEqual([
      ["the manual", "https://example.com/?a=1&b=2", "_blank", "noopener noreferrer"],
      ["Image: chart", "https://example.com/chart.png", "_blank", "noopener noreferrer"],
    ]);
  }
  expect(await page.locator("#planted, main img").count()).toBe(0);

  const output = page.getByRole("region", { name: "Output" });
  await output.getByRole("listitem").getByText("dates", { exact: true }).waitFor();
  await output.getByText("As JSON").click();
  await output.getByText(String.raw`"Fixed:\n\n- **dates**"`).waitFor();

  await page.context().route("https://example.com/**", (route) => route.fulfill({ body: "The manual" }));
  const opening = page.context().waitForEvent("page");
  await page.getByRole("link", { name: "the manual" }).first().click();
  const opened = await opening;
  await opened.getByText("The manual").waitFor();
  expect(await opened.evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
  expect(page.url()).toContain("/runs/run");
});

test("ten windows are all live over plain HTTP, and each can still act", async () => {
  const setup = `const talker = worker("talker", async ({ onEvent, taskContext }) => {
    onEvent({ type: "text", text: "Before. " });
    await work(taskContext, { prompt: "pause" });
    onEvent({ type: "text", text: "After." });
  });`;
  const p = project(`<Do id="a" agent={talker} /><Do id="b" needsApproval />`, { setup });
  p.hold("pause");
  const running = p.up();
  const { loginUrl } = await gateway(["--allow-host", LAN_NAME]);
  await whileRunning(running, () => p.calls().length > 0);
  const first = await open(loginUrl.replace("127.0.0.1", LAN_NAME).replace("/#", "/runs/run/activity#"));
  await first.getByRole("log").getByText("Before.").waitFor();
  const windows = [first];
  while (windows.length < 10) {
    const page = await first.context().newPage();
    await page.goto(first.url());
    await page.getByRole("log").getByText("Before.").waitFor();
    windows.push(page);
  }
  const all = (look) => Promise.all(windows.map(look));
  const states = await all((page) => page.evaluate(() => [document.visibilityState, isSecureContext]));
  expect(states).toEqual(windows.map(() => ["visible", false]));

  p.release("pause");
  await all((page) => page.getByRole("log").getByText("Before. After.").waitFor());
  await windows[9].getByRole("button", { name: "Approve" }).click();
  await all((page) => page.getByRole("heading", { level: 1, name: "sample Finished" }).waitFor());
  await exits(0, running);
});
