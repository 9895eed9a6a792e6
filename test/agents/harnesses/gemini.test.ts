import { GeminiAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { fakeCli, print } from "../../support/fake-cli.ts";

const fake = (body, options) => fakeCli(GeminiAgent, body, options);
const said = (content) => ({ type: "message", role: "assistant", content, delta: true });
const SUCCESS = { type: "result", status: "success" };

test("the answer is what follows the last tool", async () => {
  const events = [
    said("Looking."),
    { type: "tool_use" },
    { type: "tool_result" },
    said("All "),
    said("done."),
    SUCCESS,
  ];
  await expect(fake(print(...events)).run()).resolves.toMatchObject({ text: "All done." });
});

test("a fresh worktree is trusted unless skipTrust is false", async () => {
  const refusal = "echo 'Gemini CLI is not running in a trusted directory.' >&2; exit 55";
  const body = `case "$*" in *--skip-trust*) ;; *) ${refusal};; esac; ${print(said("done"), SUCCESS)}`;
  await expect(fake(body).run()).resolves.toMatchObject({ text: "done" });
  expect(await fake(body, { skipTrust: false }).error()).toMatchObject({ code: "AGENT_CONFIG_INVALID" });
});

test("a retry that only stderr tells of is stopped", async () => {
  const retry = "Attempt 1 failed: Rate limit exceeded.\nSuggested retry after 20s.. Retrying after 21000ms...";
  const { details } = await fake(`echo '${retry}' >&2; sleep 600`).error();
  expect(details).toMatchObject({ kind: "rate-limit", quotaResetAtMs: expect.any(Number) });
});

test("one model's daily quota leaves the others free", async () => {
  const message = "[API Error: You have exhausted your daily quota on this model.]";
  const { error } = fake(print({ type: "result", status: "error", error: { message } }), { model: "gemini-3.5-flash" });
  expect((await error()).details).toMatchObject({ kind: "quota", model: "gemini-3.5-flash" });
});
