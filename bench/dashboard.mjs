// node bench/dashboard.mjs [--tasks N] [--chromium PATH], after `npm run build`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { CLI, scratchProject } from "./project.mjs";

const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { tasks: text("10000"), chromium: text("/usr/bin/chromium") } });
const TASKS = Number(values.tasks);
const SHAPES = ["parallel", "sequence", "loop"];
const OPENINGS = 5;
const LIMIT_MS = 1_000;

const { cwd, env } = scratchProject();

/** Runs in the page. The time is from the start of navigation to the end of the first frame with the tree and timeline. */
function timeOpening() {
  window.opened = new Promise((resolve) => {
    const watcher = new MutationObserver(() => {
      if (!document.querySelector("[role=treeitem]") || !document.querySelector(".attempt")) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    watcher.observe(document, { childList: true, subtree: true });
  });
}

async function measure(browser, { url, loginUrl }) {
  const page = await browser.newPage();
  await page.addInitScript(timeOpening);
  await page.goto(loginUrl);
  await page.locator(".run-row").first().waitFor();
  for (const shape of SHAPES) {
    const times = [];
    for (let opening = 0; opening < OPENINGS; opening++) {
      await page.goto("about:blank");
      await page.goto(`${url}/runs/${shape}`);
      times.push(Math.round(await page.evaluate(() => window.opened)));
      const done = await page.locator(".totals dd").first().textContent();
      if (done.replaceAll(",", "") !== `${TASKS} of ${TASKS}`) throw new Error(`The page shows ${done} tasks.`);
    }
    const sorted = times.toSorted((a, b) => a - b);
    const verdict = sorted.at(-1) < LIMIT_MS ? "met" : "**missed**";
    const figures = `first ${times[0]} ms, median ${sorted[OPENINGS >> 1]} ms, worst of ${OPENINGS} ${sorted.at(-1)} ms`;
    console.log(`Opening a run of ${TASKS} tasks (${shape}): ${figures} (under ${LIMIT_MS}: ${verdict})`);
  }
}

let gateway;
let browser;
try {
  for (const shape of SHAPES) {
    const flags = ["--run-id", shape, "--input", JSON.stringify({ shape, size: TASKS })];
    execFileSync(process.execPath, [CLI, "up", "workflow.tsx", ...flags], { cwd, env, stdio: "ignore" });
  }
  const options = { cwd, env, stdio: ["ignore", "pipe", "ignore"] };
  gateway = spawn(process.execPath, [CLI, "gateway", "--port", "0", "--json"], options);
  const address = JSON.parse((await once(gateway.stdout, "data"))[0]);
  browser = await chromium.launch({ executablePath: values.chromium, env });
  await measure(browser, address);
} finally {
  await browser?.close();
  if (gateway?.kill()) await once(gateway, "exit");
  rmSync(cwd, { recursive: true, force: true });
}
