// node bench/dashboard.mjs [--tasks N] [--nights N] [--chromium PATH], after `npm run build`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { ISSUES_A_NIGHT, seedNights } from "./nights.mjs";
import { CLI, scratchProject } from "./project.mjs";

const text = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: { tasks: text("10000"), nights: text("200"), chromium: text("/usr/bin/chromium") },
});
const [TASKS, NIGHTS] = [values.tasks, values.nights].map(Number);
const SHAPES = ["parallel", "sequence", "loop"];
const OPENINGS = 5;
const LIMIT_MS = 1_000;

/** Runs in the page. The time is from the start of navigation to the end of the first frame that has all of `parts`. */
function timeOpening(parts) {
  window.opened = new Promise((resolve) => {
    const watcher = new MutationObserver(() => {
      if (!parts.every((part) => document.querySelector(part))) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    watcher.observe(document, { childList: true, subtree: true });
  });
}

async function open(page, url) {
  await page.goto("about:blank");
  await page.goto(url);
  return Math.round(await page.evaluate(() => window.opened));
}

function report(what, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const verdict = sorted.at(-1) < LIMIT_MS ? "met" : "**missed**";
  const figures = `first ${times[0]} ms, median ${sorted[OPENINGS >> 1]} ms, worst of ${OPENINGS} ${sorted.at(-1)} ms`;
  console.log(`${what}: ${figures} (under ${LIMIT_MS}: ${verdict})`);
}

/** Gives `use` a new gateway's URL, and a page that is logged in to it and has read no run. */
async function withGateway({ cwd, env }, parts, use) {
  const options = { cwd, env, stdio: ["ignore", "pipe", "ignore"] };
  const gateway = spawn(process.execPath, [CLI, "gateway", "--port", "0", "--json"], options);
  const page = await browser.newPage();
  try {
    const { url, loginUrl } = JSON.parse((await once(gateway.stdout, "data"))[0]);
    await page.addInitScript(timeOpening, parts);
    await page.goto(loginUrl.replace("/#", "/nowhere#"));
    await page.getByRole("navigation", { name: "Main" }).waitFor();
    await use(page, url);
  } finally {
    await page.close();
    if (gateway.kill()) await once(gateway, "exit");
  }
}

async function largeRuns(project) {
  for (const shape of SHAPES) {
    const flags = ["--run-id", shape, "--input", JSON.stringify({ shape, size: TASKS })];
    execFileSync(process.execPath, [CLI, "up", "workflow.tsx", ...flags], { ...project, stdio: "ignore" });
  }
  await withGateway(project, ["[role=treeitem]", ".attempt"], async (page, url) => {
    for (const shape of SHAPES) {
      const times = [];
      while (times.length < OPENINGS) {
        times.push(await open(page, `${url}/runs/${shape}`));
        const done = await page.locator(".totals dd").first().textContent();
        if (done.replaceAll(",", "") !== `${TASKS} of ${TASKS}`) throw new Error(`The page shows ${done} tasks.`);
      }
      report(`Opening a run of ${TASKS} tasks (${shape})`, times);
    }
  });
}

async function firstPage(project) {
  await seedNights(NIGHTS, project);
  const issues = NIGHTS * ISSUES_A_NIGHT;
  const [cold, warm, terminal] = [[], [], []];
  while (cold.length < OPENINGS) {
    await withGateway(project, [".item"], async (page, url) => {
      cold.push(await open(page, url));
      warm.push(await open(page, url));
      const counts = await page.locator(".items > h2 > span").allTextContents();
      const expected = [NIGHTS, 2 * NIGHTS + 2, 2 * NIGHTS - 2];
      if (counts.join(" ").replaceAll(",", "") !== expected.join(" ")) throw new Error(`The page counts ${counts}.`);
    });
    const began = performance.now();
    execFileSync(process.execPath, [CLI, "status"], project);
    terminal.push(Math.round(performance.now() - began));
  }
  const size = Math.round(statSync(join(project.env.SMITHERS_HOME, "smithers.db")).size / 2 ** 20);
  report(
    `The first page, ${issues} issues in ${NIGHTS} runs (${size} MiB), from a gateway that has just started`,
    cold,
  );
  report("The same, opened again", warm);
  report("The same, from smithers status", terminal);
}

const [ofTasks, ofNights] = [scratchProject(), scratchProject()];
let browser;
try {
  browser = await chromium.launch({ executablePath: values.chromium, env: ofTasks.env });
  if (TASKS > 0) await largeRuns(ofTasks);
  if (NIGHTS > 0) await firstPage(ofNights);
} finally {
  await browser?.close();
  for (const { cwd } of [ofTasks, ofNights]) rmSync(cwd, { recursive: true, force: true });
}
