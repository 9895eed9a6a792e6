import { expect, test } from "vitest";
import { addAccount, seatOf } from "../../src/seats/manage-accounts.ts";
import { CODEX_APP_SERVER, HOUR, onPath, openLedger, setCodexLimits } from "../seats/support.ts";
import { smithers } from "../support/cli.ts";

test("usage shows bars, reset times, ages, blocks and what is unknown", async () => {
  onPath({ codex: CODEX_APP_SERVER });
  setCodexLimits((await addAccount({ provider: "codex", label: "half" })).configDir, 50);
  setCodexLimits((await addAccount({ provider: "codex", label: "full" })).configDir, 100);
  const windows = [
    { id: "day", label: "day", usedPercent: 80, resetsAt: Date.now() - HOUR },
    { id: "week", label: "week", usedPercent: 99.9 },
  ];
  openLedger().observe(seatOf(await addAccount({ provider: "gemini", label: "old" })), windows, Date.now() - 50 * HOUR);
  await addAccount({ provider: "gemini", label: "new" });
  const { stdout } = await smithers(["usage", "--fresh"]);
  expect(stdout.replace(/(\w{3} \w{3} \d+ )?\d\d:\d\d UTC\S* \(in [12]h \d\dm\)/g, "TIME")).toMatchInlineSnapshot(`
    "half  codex, plus
      5 hours  ██████░░░░░░  50%  resets TIME  just now

    full  codex, plus
      5 hours  ████████████ 100%  resets TIME  just now
      blocked until TIME: Its 5 hours limit is used up.
      If the limit has lifted: smithers agents unblock full

    old  gemini
      day      unknown            2d 2h ago
      week     ███████████░  99%  2d 2h ago

    new  gemini
      usage unknown: the provider gives no figures
    "
  `);
  const { reports } = (await smithers(["usage", "--json"])).json;
  expect(reports.map(({ source }) => source)).toEqual(["local", "local", "local", "none"]);
});
