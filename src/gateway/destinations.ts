// Where notices go. Each throws if its notice did not arrive.
import { setTimeout as sleep } from "node:timers/promises";
import { startChild } from "../system/child-process.ts";
import { endWithin } from "../system/end-within.ts";
import { codeOf, invalidInput, SmithersError } from "../system/errors.ts";
import { fetchOutbound } from "../system/outbound.ts";
import type { Digest, Notice } from "./notices.ts";

export type Destination = (notice: (Notice | Digest) & { url: string }, signal: AbortSignal) => Promise<void>;

const COMMAND_TIMEOUT_MS = 30_000;
const WEBHOOK_TIMEOUT_MS = 10_000;
const WEBHOOK_PAUSES_MS = [1_000, 5_000];

/** The notice reaches it on stdin and in variables, and is never part of the command. */
export function commandDestination(command: string): Destination {
  return async (notice, signal) => {
    const told = { EVENT: notice.event, RUN_ID: notice.runId ?? "", TEXT: notice.text, URL: notice.url };
    const variables = Object.entries(told).map(([name, value]) => [`SMITHERS_${name}`, value]);
    const env = { ...process.env, ...Object.fromEntries(variables) };
    const child = await startChild({ command: "/bin/sh", args: ["-c", command], cwd: process.cwd(), env });
    child.stdin.end(`${JSON.stringify(notice)}\n`);
    child.stdout.resume();
    let said = "";
    child.stderr.setEncoding("utf8").on("data", (piece) => {
      if (said.length < 4_096) said += piece;
    });
    const { code, signal: killedBy } = (await endWithin(child, COMMAND_TIMEOUT_MS, signal)).exit;
    if (code !== 0) throw new Error(`the command ended with ${code ?? killedBy}. ${said.split("\n", 1)[0]}`);
  };
}

/** The URL often is the secret, so no message holds it. */
export function webhookDestination(url: string, pausesMs: readonly number[] = WEBHOOK_PAUSES_MS): Destination {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw invalidInput("The webhook must be an http or https URL, with no user or password.");
  }
  return async (notice, signal) => {
    for (let tries = 0; ; await sleep(pausesMs[tries++], null, { signal })) {
      const answer = await post(url, JSON.stringify(notice), signal);
      if (typeof answer === "number" && answer < 300) return;
      const mayPass = typeof answer === "string" || answer === 429 || answer >= 500;
      if (mayPass && tries < pausesMs.length) continue;
      throw new Error(`the webhook ${typeof answer === "number" ? `answered ${answer}` : `failed (${answer})`}.`);
    }
  };
}

/** The status, or why there is none. */
async function post(url: string, body: string, stop: AbortSignal): Promise<number | string> {
  const late = AbortSignal.timeout(WEBHOOK_TIMEOUT_MS);
  try {
    const signal = AbortSignal.any([stop, late]);
    const headers = { "content-type": "application/json" };
    const response = await fetchOutbound(new URL(url), { method: "POST", headers, body, redirect: "manual", signal });
    await response.body?.cancel();
    return response.status;
  } catch (error) {
    if (SmithersError.is(error)) return error.message;
    return late.aborted ? "no answer" : String(codeOf(error instanceof Error && error.cause) ?? "no connection");
  }
}
