// What every view must pass, whatever it shows.
import { join } from "node:path";
import axe from "axe-core";

/** Name a folder in this, and each view that is audited is saved there as a picture. */
const PICTURES = process.env.SMITHERS_TEST_PICTURES;

export const SCREENS = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true, deviceScaleFactor: PICTURES ? 2 : 1 },
};

/** Only colours differ between the two. */
const RULES = {
  light: { rules: { "target-size": { enabled: true } } },
  dark: { runOnly: ["color-contrast", "link-in-text-block"] },
};
const SMALLEST_TARGET_PX = 40;
/** What is made to be pressed. A link among words, or a line of a diff, is as high as its text. */
const TARGETS = ".button, .icon-button, .more:not(.inline), nav a, select, summary";

/** What is wrong with the view once it has loaded: axe's serious faults in light and dark, and what does not fit. */
export async function faultsOf(page, name) {
  await page.locator("h1, .empty, .problem").first().waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  await page.evaluate(() => scrollTo(0, 0));
  const { width } = page.viewportSize();
  const screen = width === SCREENS.phone.viewport.width ? "phone" : "desktop";

  const faults = [];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate(seriousFaults, RULES[colorScheme]);
    faults.push(...found.map((fault) => `${colorScheme}: ${fault}`));
    const path = PICTURES && join(PICTURES, `${name}-${screen}-${colorScheme}.png`);
    if (path) await page.screenshot({ path, fullPage: !name.endsWith("dialog") });
  }
  if ((await page.evaluate(() => document.documentElement.scrollWidth)) > width) faults.push("it scrolls sideways");
  if (screen === "phone") faults.push(...(await page.locator(TARGETS).evaluateAll(lowerThan, SMALLEST_TARGET_PX)));
  return faults.map((fault) => `${name}, ${screen}: ${fault}`);
}

// These two run in the page.
async function seriousFaults(rules) {
  const { violations } = await window.axe.run({ preload: false, resultTypes: ["violations"], ...rules });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}, in ${nodes.length}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

function lowerThan(elements, least) {
  const isLow = (element) => element.checkVisibility() && Math.round(element.getBoundingClientRect().height) < least;
  return elements.filter(isLow).map((element) => `too low for a finger: ${element.outerHTML.slice(0, 100)}`);
}
