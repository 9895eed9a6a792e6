import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { OpenClawAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { smithers } from "../../support/cli.ts";
import { fakeCli, print } from "../../support/fake-cli.ts";

const answering = (final, options) => fakeCli(OpenClawAgent, `cat >stdin; ${print({ ok: true, final })}`, options);

test("a resumed session is handed its first message and its latest, within a limit", async () => {
  const { run, read } = answering("x".repeat(50_000));
  const { sessionId: resumeSession } = await run({ prompt: "The task." });
  for (const turn of [2, 3, 4, 5, 6]) await run({ prompt: `Turn ${turn}.`, resumeSession });
  expect(read("stdin").replace(/x{9,}/g, "…")).toMatch(
    /The task\..*\n\{"messagesLeftOut":4\}\n.*…[\s\S]*Turn 5\.[\s\S]*<\/messages>\n\nTurn 6\.$/,
  );
});

test("a session that was never kept is lost", async () => {
  expect(await answering("Done.").error({ resumeSession: "../nothing" })).toMatchObject({ code: "AGENT_SESSION_LOST" });
});

test("the kept conversation holds no key", async () => {
  await answering("It is made-up-own-key.", { model: "mine/small", apiKey: "made-up-own-key" }).run();
  const folder = join(process.env.SMITHERS_HOME, "openclaw");
  const kept = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  expect(kept.join()).toContain("It is [redacted].");
});

test("gc removes a kept conversation once it is old", async () => {
  const { sessionId } = await answering("Done.").run();
  const collected = async (...flags) => (await smithers(["gc", "--json", ...flags])).json.removed.conversations;
  expect(await collected()).toEqual([]);
  expect(await collected("--older-than", "0s")).toEqual([sessionId]);
  expect(readdirSync(join(process.env.SMITHERS_HOME, "openclaw"))).toEqual([]);
});
