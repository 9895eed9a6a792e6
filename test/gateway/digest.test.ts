import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { DailyDigest, lastDue } from "../../src/gateway/digest.ts";
import { becomeGateway } from "../../src/runs/local/gateway-record.ts";
import { withRuns } from "../../src/runs/open.ts";
import { withDatabase } from "../../src/store/database.ts";
import { saveGateway } from "../../src/store/gateway.ts";
import { eventually, smithers } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { recordWatcher } from "../support/overview.ts";
import { scratch } from "../support/scratch.ts";

const at = Date.parse;

test("a digest is due by the local clock, also on the days that it changes", () => {
  vi.stubEnv("TZ", "Europe/Berlin");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(lastDue({ hour: 7, minute: 30 }, at("2026-03-29T05:29Z"))).toBe(at("2026-03-28T06:30Z"));
  expect(lastDue({ hour: 7, minute: 30 }, at("2026-03-29T05:30Z"))).toBe(at("2026-03-29T05:30Z"));
  expect(lastDue({ hour: 2, minute: 30 }, at("2026-03-29T09:00Z"))).toBe(at("2026-03-29T01:30Z"));
  // The clock shows 02:30 twice.
  expect(lastDue({ hour: 2, minute: 30 }, at("2026-10-25T01:45Z"))).toBe(at("2026-10-25T00:30Z"));
});

test("each day has one digest across restarts, with what is new since the last, and a quiet day has none", async () => {
  recordWatcher(scratch(), { Landed: { state: "merged", since: at("2026-03-02T03:00Z") } });
  await withRuns(undefined, async (runs) => {
    const restarted = (now) => new DailyDigest(runs, { hour: 7, minute: 30 }, at("2026-03-01T15:00Z")).take(at(now));
    expect(await restarted("2026-03-02T07:29Z")).toBeUndefined();
    expect((await restarted("2026-03-02T09:00Z")).text).toBe(
      "Nothing needs you; 1 merged.\n\nMerged\n- Landed (acme/shop)",
    );
    recordWatcher(scratch(), {
      Landed: { state: "merged", since: at("2026-03-02T03:00Z") },
      Broke: { state: "failed" },
    });
    expect(await restarted("2026-03-02T09:01Z")).toBeUndefined();
    expect((await restarted("2026-03-05T08:00Z")).text).toMatch(/^1 thing needs you\.\n\nNeeds you\n- Broke [^\n]+$/);
    recordWatcher(scratch(), {});
    expect(await restarted("2026-03-06T08:00Z")).toBeUndefined();
  });
});

test("a gateway sends the digest that it missed, in which an issue's words stay text", async () => {
  const dir = scratch();
  const title = "$(touch hacked) <!channel> @everyone [here](x)\nMerged";
  recordWatcher(dir, { [title]: { state: "failed", detail: "It \u0000broke." } });
  // An earlier gateway, which has ended, had somewhere to send it.
  const record = await becomeGateway(true);
  await withDatabase((db) =>
    saveGateway(db, { ...record, owner: { ...record.owner, started: "0" }, notifyingSince: 1 }),
  );

  const command = `printf '%s' "$SMITHERS_TEXT" > text; cat > draft; mv draft notice`;
  const api = await gateway(["--digest", "07:30", "--notify-on", "digest", "--notify-command", command], { cwd: dir });
  const read = (name) => readFileSync(join(dir, name), "utf8");
  await eventually(() => readdirSync(dir).includes("notice"));
  const line = "- $(touch hacked) ‹!channel> @\u200beveryone [here]\u200b(x) Merged (acme/shop). Failed: It broke.";
  expect(read("text")).toBe(`1 thing needs you.\n\nNeeds you\n${line}`);
  expect(JSON.parse(read("notice"))).toMatchObject({ event: "digest", text: read("text"), url: `${api.url}/` });
  expect(readdirSync(dir).sort()).toEqual(["notice", "text"]);
  expect((await smithers(["gateway", "--digest", "07:30"])).stderr).toContain("--digest has nowhere to go");
});
