import { realpathSync } from "node:fs";
import { text as readText } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { Permissions } from "../../agents/contract.ts";
import { CodingAgent } from "../../coding-agent/coding-agent.ts";
import type { CodeRequest, CodeResult } from "../../coding-agent/contract.ts";
import { latestSessionIn } from "../../coding-agent/saved-sessions.ts";
import { SmithersError } from "../../system/errors.ts";
import { shellCommand } from "../../system/shell-quote.ts";
import { listenForSteering } from "../code-input.ts";
import { CodeView, summaryOf } from "../code-view.ts";
import { EXIT } from "../exit.ts";
import { amount, duration, type JsonFlag, wholeNumber } from "../flags.ts";
import { print, say } from "../print.ts";
import { paint, plain } from "../text.ts";

interface Flags extends JsonFlag {
  agent?: string;
  model?: string;
  continue?: boolean;
  resume?: string;
  permissions?: Permissions;
  network: boolean;
  writable?: string[];
  commandTimeout?: number;
  contextWindow?: number;
  maxTurns?: number;
  maxTokens?: number;
  maxCostUsd?: number;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export function define(command: Command): void {
  const permissions = new Option("--permissions <mode>", "what commands may change (default: workspace-write)");
  command
    .argument("[prompt]", "what to do, or - to read it from stdin")
    .option("--agent <label>", "use only this account (default: the first healthy provider, then the next)")
    .option("--model <id>", "instead of the account's model")
    .addOption(new Option("--continue", "go on with this folder's latest conversation").conflicts("resume"))
    .option("--resume <sessionId>", "go on with this conversation")
    .addOption(permissions.choices(["read-only", "workspace-write", "full"]))
    .option("--no-network", "cut commands off from the network")
    .option("--writable <path>", "also let commands write here", (path, paths: string[] = []) => [...paths, path])
    .option("--command-timeout <time>", "stop a command after this long (default: 10m)", duration)
    .option("--context-window <tokens>", "the model's window, if Smithers does not know it", wholeNumber(2_000))
    .option("--max-turns <n>", "stop after this many model calls (default: 500)", wholeNumber(1))
    .option("--max-tokens <n>", "stop after this many tokens", wholeNumber(1))
    .option("--max-cost-usd <dollars>", "stop at this cost", amount)
    .action(code);
}

async function code(given: string | undefined, flags: Flags): Promise<void> {
  const resume = flags.continue ? latestHere() : flags.resume;
  if (given === undefined && resume === undefined) {
    throw new SmithersError("INVALID_INPUT", 'Say what to do, as in: smithers code "Fix the failing test"');
  }
  const prompt = given === "-" ? await readText(process.stdin) : given;
  const agent = agentFor(flags);
  const view = new CodeView();
  agent.subscribe((message) => view.hear(message));
  const stop = () => void agent.stop();
  // A second Ctrl-C ends the process at once, which the transcript survives.
  for (const signal of SIGNALS) process.once(signal, stop);
  report(await converse(agent, view, { prompt, resume }, given !== "-").finally(() => view.close()), flags);
}

/** A message that comes just as the agent finishes sets it to work again, and that work is waited for too. */
async function converse(agent: CodingAgent, view: CodeView, request: CodeRequest, listens: boolean) {
  const runs = [agent.run(request)];
  const receipts: Promise<unknown>[] = [];
  const steer = (text: string) => {
    const receipt = agent.steer(text).then((taken) => taken.delivery === "resumed" && runs.push(taken.result));
    receipts.push(receipt);
  };
  const stopListening = listens && agent.status().phase === "running" ? listenForSteering(view, steer) : undefined;
  try {
    for (;;) {
      const [result] = await Promise.all(runs.splice(-1));
      await Promise.all(receipts.splice(0));
      if (result && runs.length === 0) return result;
    }
  } finally {
    stopListening?.();
  }
}

function latestHere(): string {
  const latest = latestSessionIn(realpathSync("."));
  if (latest) return latest;
  throw new SmithersError("INVALID_INPUT", "This folder has no conversation to continue. Leave --continue out.");
}

function agentFor(flags: Flags): CodingAgent {
  const { agent: account, commandTimeout: commandTimeoutMs, json, continue: _, resume, ...options } = flags;
  try {
    return new CodingAgent({ account, commandTimeoutMs, ...options });
  } catch (error) {
    throw SmithersError.is(error) ? new SmithersError("INVALID_INPUT", error.message) : error;
  }
}

function report(result: CodeResult, flags: Flags): void {
  const { phase, error, turns, sessionId = "" } = result;
  const failed = error?.code === "INVALID_INPUT" ? EXIT.usage : EXIT.failed;
  process.exitCode = { done: EXIT.done, error: failed, cancelled: EXIT.interrupted }[phase];
  if (error) say(`${paint("red", "error:", process.stderr)} ${plain(error.message)}`);
  if (turns > 0 || !error) say(summaryOf(result));
  if (turns > 0 && phase !== "done") say(`To go on: ${shellCommand("smithers", "code", "--resume", sessionId)}`);
  // On a terminal, the answer is already there to read.
  const isShown = process.stdout.isTTY && process.stderr.isTTY;
  if (flags.json || (phase === "done" && !isShown)) print(flags, result, ({ text }) => plain(text));
}
