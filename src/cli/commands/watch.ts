import { realpathSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULTS, optionsSchema } from "../../converge/options.ts";
import { FORGE_KINDS } from "../../forge/forge.ts";
import { gatewayStatus } from "../../gateway/instance.ts";
import { invalidInput } from "../../system/errors.ts";
import { isWithin } from "../../system/paths.ts";
import { keep, keptIn, release } from "../../watch/kept.ts";
import { WATCH_DEFAULTS, type WatchOptions } from "../../watch/options.ts";
import { folderOf } from "../../watch/record.ts";
import { reportOn, watchedRepositories } from "../../watch/report.ts";
import { connect, PAUSE, watch } from "../../watch/watch.ts";
import { addOptionFlags, optionsOf } from "../converge/option-flags.ts";
import { exitCodeOfWatch, watchedText } from "../converge/watched-text.ts";
import { EXIT } from "../exit.ts";
import { amount, duration, type JsonFlag, wholeNumber } from "../flags.ts";
import { divertStdout, print, say } from "../print.ts";
import { askAboutSandbox } from "../sandbox-question.ts";
import { onStopSignal } from "../signals.ts";
import { oneLine } from "../text.ts";

interface Flags extends JsonFlag {
  label?: string;
  once?: boolean;
  detach?: boolean;
  stop?: boolean;
  list?: boolean;
  kept?: string;
  maxConcurrency: number;
  interval?: number;
  ciQuiet?: number;
  budgetUsd: number;
  budgetAttempts: number;
  budgetTokens?: number;
  budgetTime?: number;
  dailyUsd: number;
  dailyAttempts: number;
  dailyTokens?: number;
}

const LEAST_INTERVAL_MS = 100;
/** The watcher does these itself, or has no use for them. */
const NOT_FOR_RUNS = { merge: true, pr: true, forge: true, allowDirty: true, remote: true, redo: true } as const;

export function define(command: Command): void {
  const { perIssue, perDay } = WATCH_DEFAULTS;
  const modes = ["once", "detach", "stop", "list"];
  const mode = (flags: string, meaning: string) => {
    const option = new Option(flags, meaning);
    return option.conflicts(modes.filter((name) => name !== option.attributeName()));
  };
  command
    .option("--label <name>", `take the issues with this label (default: ${WATCH_DEFAULTS.label})`, label)
    .option("--merge", "merge each pull request once it is proven, CI is green and the forge's rules allow")
    .addOption(mode("--once", "do all that can be done now, rounds included, and exit"))
    .addOption(mode("-d, --detach", "have the gateway watch this repository, also after a reboot"))
    .addOption(mode("--stop", "have the gateway stop watching it"))
    .addOption(mode("--list", "show how the watched repositories stood at their last pass"))
    .addOption(new Option("--forge <kind>", "which kind origin is (default: found out)").choices(FORGE_KINDS))
    .option("-c, --max-concurrency <n>", "issues at a time", wholeNumber(1), DEFAULTS.issuesAtOnce)
    .option("--interval <time>", "how often to look at the forge (default: 30s)", interval)
    .option("--ci-quiet <time>", "if no job is required, wait this long for a slow one (default: 20s)", duration)
    .option("--budget-usd <dollars>", "the most that an issue may cost", amount, perIssue.costUsd)
    .option("--budget-attempts <n>", "the most calls to agents for an issue", wholeNumber(1), perIssue.attempts)
    .option("--budget-tokens <n>", "the most tokens for an issue", wholeNumber(1))
    .option("--budget-time <time>", "give up on a run after this long, such as 2h", duration)
    .option("--daily-usd <dollars>", "the most that a day may cost", amount, perDay.costUsd)
    .option("--daily-attempts <n>", "the most calls to agents in a day", wholeNumber(1), perDay.attempts)
    .option("--daily-tokens <n>", "the most tokens in a day", wholeNumber(1))
    .addOption(new Option("--kept <folder>").hideHelp());
  addOptionFlags(command, optionsSchema.omit(NOT_FOR_RUNS)).action(run);
}

async function run(flags: Flags): Promise<void> {
  if (flags.list) return list(flags);
  if (flags.stop) return stop(flags);
  const options = flags.kept === undefined ? optionsFrom(flags) : keptIn(flags.kept);
  if (!options) throw invalidInput(`${flags.kept} holds no options. Run smithers watch --detach in the checkout.`);
  const stopper = new AbortController();
  // Under the gateway, only the gateway is meant by a Ctrl-C, and its runs go on.
  if (flags.kept === undefined) process.once("SIGINT", () => stopper.abort(PAUSE));
  else process.stdin.on("end", () => stopper.abort()).resume();
  onStopSignal(() => stopper.abort());
  const stamp = () => (flags.kept === undefined ? new Date().toTimeString().slice(0, 8) : `${options.cwd}:`);
  const watching = { signal: stopper.signal, log: (text: string) => say(`${stamp()} ${oneLine(text)}`) };
  // The project's runtimes are loaded, and may print.
  if (flags.json) divertStdout();
  await askAboutSandbox();
  if (flags.detach) return detach(options, await connect(options, watching), flags);

  const { watched, errors } = await watch(options, { ...watching, once: !!flags.once });
  const report = reportOn(folderOf(watched));
  if (report) print(flags, report, watchedText);
  if (stopper.signal.reason === PAUSE || (flags.once && stopper.signal.aborted)) process.exitCode = EXIT.interrupted;
  else if (flags.once) process.exitCode = exitCodeOfWatch(report?.issues ?? [], errors);
}

function optionsFrom(flags: Flags): WatchOptions {
  const { merge = false, forge, ...converge } = optionsOf(flags);
  return {
    cwd: realpathSync("."),
    label: flags.label ?? WATCH_DEFAULTS.label,
    forge,
    merge,
    maxConcurrency: flags.maxConcurrency,
    intervalMs: flags.interval ?? WATCH_DEFAULTS.intervalMs,
    ciQuietMs: flags.ciQuiet ?? WATCH_DEFAULTS.ciQuietMs,
    perIssue: { costUsd: flags.budgetUsd, attempts: flags.budgetAttempts, tokens: flags.budgetTokens },
    perDay: { costUsd: flags.dailyUsd, attempts: flags.dailyAttempts, tokens: flags.dailyTokens },
    timeMs: flags.budgetTime || undefined,
    converge,
  };
}

async function detach(options: WatchOptions, { watched }: Awaited<ReturnType<typeof connect>>, flags: Flags) {
  keep(watched, options);
  const { running } = await gatewayStatus();
  const who = running ? "The gateway now watches" : "Start smithers gateway, and it will watch";
  const text = `${who} ${watched.url}. No token is stored, so the gateway needs one in its own environment.`;
  print(flags, { repository: watched.url, label: watched.label, kept: true, gateway: running }, () => text);
}

function stop(flags: Flags): void {
  const here = realpathSync(".");
  const stopped = release(({ cwd, label }) => isWithin(here, cwd) && label === (flags.label ?? label));
  const text = stopped.map((url) => `The gateway no longer watches ${url}. Runs that are under way continue.`);
  print(
    flags,
    { stopped },
    () => text.join("\n") || "The gateway does not watch this checkout. See smithers watch --list.",
  );
}

function list(flags: Flags): void {
  const repositories = watchedRepositories();
  print(flags, { repositories }, () => repositories.map(watchedText).join("\n\n") || "No repository has been watched.");
}

function label(text: string): string {
  // In a forge's query, a comma parts two labels.
  if (/^[^,\p{Cc}]+$/u.test(text.trim())) return text.trim();
  throw new InvalidArgumentError("Give the name of one label, with no comma in it.");
}

function interval(text: string): number {
  if (duration(text) >= LEAST_INTERVAL_MS) return duration(text);
  throw new InvalidArgumentError("Give a longer time, such as 30s.");
}
