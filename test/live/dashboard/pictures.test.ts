// Takes the pictures in docs/images again.
import { fileURLToPath } from "node:url";
import { test } from "vitest";
import { SCREENS } from "../support/audit.ts";
import { useBrowser } from "../support/browser.ts";
import { useNight } from "../support/night.ts";

const open = useBrowser();
const morning = useNight();
const fileOf = (name) => fileURLToPath(new URL(`../../../docs/images/${name}.png`, import.meta.url));

test("the docs' pictures are taken", { timeout: 600_000 }, async ({ skip }) => {
  skip(!process.env.SMITHERS_TEST_RETAKE, "it writes to docs/images, and so runs only with SMITHERS_TEST_RETAKE=1");
  const { urlOf } = await morning();
  async function view(path, text, options) {
    const page = await open(urlOf(path), { deviceScaleFactor: 2, reducedMotion: "reduce", ...options });
    await page.getByText(text).first().waitFor();
    await page.waitForLoadState("networkidle");
    return page;
  }
  const desk = (height) => ({ viewport: { width: 1120, height } });
  const phone = (colorScheme) => ({ ...SCREENS.phone, deviceScaleFactor: 2, colorScheme });
  const ready = ["/runs/pricing/issues/bulk-discount", "Flagged, line"];

  await (await view("/", "Ready to merge", desk(1160))).screenshot({ path: fileOf("overview") });
  await (await view(...ready, desk(1148))).screenshot({ path: fileOf("issue") });
  const run = await view("/runs/pricing?task=:converge/bulk-discount/1/work", "What changed", desk(1090));
  await run.screenshot({ path: fileOf("run") });

  const phones = [
    await view("/", "Ready to merge", phone("light")),
    await view("/runs/nightly/issues/rename-sum", "deprecated alias", phone("dark")),
    await view(...ready, phone("light")),
  ];
  await phones[2]
    .getByText("src/price.js", { exact: true })
    .first()
    .evaluate((file) => file.scrollIntoView());
  await phones[2].evaluate(() => scrollBy(0, -76));
  await phones[2].getByRole("complementary").waitFor();
  const shots = await Promise.all(phones.map((page) => page.screenshot()));
  const row = await run.context().newPage();
  await row.setContent(`<style>
      body { display: flex; align-items: start; gap: 24px; width: max-content; margin: 0 }
      img { width: 390px; border: 1px solid #8886; border-radius: 20px }
    </style>${shots.map((shot) => `<img src="data:image/png;base64,${shot.toString("base64")}">`).join("")}`);
  await row.setViewportSize({ width: 1280, height: 900 });
  await row.locator("body").screenshot({ path: fileOf("phones"), omitBackground: true });
});
