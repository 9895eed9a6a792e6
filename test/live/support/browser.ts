// Debian's Chromium, for a file's tests.
import { existsSync } from "node:fs";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeEach, expect, onTestFinished } from "vitest";
import { useVendors } from "./live.ts";

const CHROMIUM = process.env.SMITHERS_TEST_CHROMIUM ?? "/usr/bin/chromium";
/** The browser finds the gateway under this name too, where a page is no secure context, as on a phone. */
export const LAN_NAME = "gateway.test";

/** Returns a function that opens a URL in a new profile. A script error or a breach of the page's policy fails the test. */
export function useBrowser() {
  let browser: Browser | undefined;
  useVendors();
  beforeEach(async ({ skip }) => {
    skip(!existsSync(CHROMIUM) && !process.env.CI, `there is no ${CHROMIUM}: install Debian's chromium`);
    // Debian's launcher is a shell script, which needs more than the tests' own PATH.
    const env = { ...process.env, PATH: "/usr/bin:/bin" };
    const args = [`--host-resolver-rules=MAP ${LAN_NAME} 127.0.0.1`];
    browser ??= await chromium.launch({ executablePath: CHROMIUM, env, args });
  });
  afterAll(() => browser?.close());

  return async (url, options) => {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(Number(process.env.SMITHERS_TEST_WAIT_MS ?? 90_000));
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
