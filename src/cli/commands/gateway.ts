import { type Command, InvalidArgumentError, Option } from "commander";
import { secretPath } from "../../gateway/credentials.ts";
import type { TimeOfDay } from "../../gateway/digest.ts";
import { errorBody } from "../../gateway/error-body.ts";
import type { GatewayOptions } from "../../gateway/gateway.ts";
import { type GatewayStatus, gatewayStatus, stopGateway } from "../../gateway/instance.ts";
import { NOTICE_KINDS, type NoticeKind } from "../../gateway/notices.ts";
import { formatMoment } from "../../system/duration.ts";
import { EXIT } from "../exit.ts";
import { addTemporalFlag, type JsonFlag, wholeNumber } from "../flags.ts";
import { divertStdout, print, say } from "../print.ts";
import { onStopSignal } from "../signals.ts";
import { plain } from "../text.ts";

const TOKEN_VARIABLE = "SMITHERS_GATEWAY_TOKEN";
const WEBHOOK_VARIABLE = "SMITHERS_NOTIFY_URL";

type Flags = JsonFlag & Omit<GatewayOptions, "signal" | "log" | "onListening">;

export function define(command: Command): void {
  const events = new Option("--notify-on <events>", "which events to notify of, with commas").argParser(noticeKinds);
  addTemporalFlag(command)
    .option("--port <n>", "listen on this port; 0 picks a free one", port, 7331)
    .option("--host <address>", "listen here; beyond loopback, agents are sandboxed", "127.0.0.1")
    .option("--token <token>", `what the API requires (default: ${TOKEN_VARIABLE}, or a stored one)`)
    .option("--allow-host <name>", "also answer to this name, behind a proxy (repeatable)", hostNames)
    .option("--max-runs <n>", "the most runs that it resumes at a time", wholeNumber(1), 64)
    .option("--notify-command <command>", "run this when a run finishes, fails, parks or needs a person")
    .option("--notify-url <url>", `post the same events to this webhook (default: ${WEBHOOK_VARIABLE})`)
    .option("--digest <time>", "also send the overview each day at this local time, such as 07:30", timeOfDay)
    .addOption(events.default(NOTICE_KINDS, NOTICE_KINDS.join()))
    .option("--json", "print JSON on stdout")
    .action(serve);
  const json = (flags: JsonFlag) => ({ json: flags.json ?? command.opts().json });
  command
    .command("status")
    .description("say whether it is running, with a new link to the dashboard")
    .action(async (flags: JsonFlag) => {
      const status = await gatewayStatus();
      if (!status.running) process.exitCode = EXIT.failed;
      print(json(flags), status, describe);
    });
  command
    .command("stop")
    .description("stop it; runs that are under way continue")
    .action(async (flags: JsonFlag) => {
      const pid = await stopGateway();
      const text = pid ? "Stopped. Nothing wakes parked runs until it is started again." : "No gateway is running.";
      print(json(flags), { stopped: pid !== undefined, pid }, () => text);
    });
}

async function serve(flags: Flags): Promise<void> {
  const token = flags.token ?? (process.env[TOKEN_VARIABLE]?.trim() || undefined);
  const notifyUrl = flags.notifyUrl ?? process.env[WEBHOOK_VARIABLE]?.trim();
  // Every agent would inherit them, and with the token it could approve its own work.
  for (const name of [TOKEN_VARIABLE, WEBHOOK_VARIABLE]) delete process.env[name];
  const stopper = new AbortController();
  onStopSignal(() => stopper.abort());
  const log = (text: string) => say(`${new Date().toISOString()} ${plain(text)}`);
  // A project's runtimes are loaded here, for sessions and to plan a convergence. Their faults must not end the waking.
  process.on("uncaughtException", (error) =>
    log(`An error was thrown outside any request: ${errorBody(error).error.message}`),
  );
  const { runGateway } = await import("../../gateway/gateway.ts");
  await runGateway({
    ...flags,
    token,
    notifyUrl,
    signal: stopper.signal,
    log,
    async onListening(exposed) {
      print(flags, await gatewayStatus(), describe);
      divertStdout();
      if (token === undefined) say(`The API's token is in ${secretPath("token")}`);
      if (exposed) say("Other machines can reach it, over plain HTTP. Every agent that it starts is sandboxed.");
    },
  });
}

function describe(status: GatewayStatus): string {
  if (!status.running)
    return "No gateway is running, so parked runs wake only in a process of their own. Start one with: smithers gateway";
  const { pid, startedAt, url, loginUrl } = status;
  if (!url) return `The gateway is starting, in process ${pid}.`;
  const since = formatMoment(Date.parse(startedAt));
  return `The gateway listens at ${url}, in process ${pid}, since ${since}.\nOpen the dashboard: ${loginUrl}`;
}

function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}

function timeOfDay(text: string): TimeOfDay {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text.trim()) ?? [];
  if (hour) return { hour: Number(hour), minute: Number(minute) };
  throw new InvalidArgumentError("Give a time on the 24-hour clock, such as 07:30.");
}

function hostNames(text: string, earlier: string[] = []): string[] {
  if (/^[\w.-]+$/.test(text)) return [...earlier, text];
  throw new InvalidArgumentError("Give a name such as box.example.com, with no scheme or port.");
}

function noticeKinds(text: string): NoticeKind[] {
  return text.split(",").map((word) => {
    const kind = NOTICE_KINDS.find((known) => known === word.trim().toLowerCase());
    if (kind) return kind;
    throw new InvalidArgumentError(`Choose among ${NOTICE_KINDS.join(", ")}.`);
  });
}
