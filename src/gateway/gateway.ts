// Puts the daemon together.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { hostname } from "node:os";
import { getRequestListener } from "@hono/node-server";
import { openContext } from "../operations/context.ts";
import { readAhead } from "../operations/overview/readings.ts";
import { serverDriver } from "../runs/driver.ts";
import { announceGateway, becomeGateway } from "../runs/local/gateway-record.ts";
import { RunWatcher } from "../runs/local/run-watcher.ts";
import { requireSandbox } from "../sandbox/consent.ts";
import { sandboxProblem } from "../sandbox/sandbox.ts";
import { codeOf, invalidInput, messageOf } from "../system/errors.ts";
import { checkToken, storedSecret } from "./credentials.ts";
import { commandDestination, webhookDestination } from "./destinations.ts";
import { DailyDigest, type TimeOfDay } from "./digest.ts";
import { createApp } from "./http/app.ts";
import { isLoopback } from "./http/guards.ts";
import { OnlySocketsUpgrade, serveSockets } from "./http/sockets.ts";
import type { NoticeKind } from "./notices.ts";
import { Notifier } from "./notifier.ts";
import { keepNotifying, sendDigests, type Watch, watchLocal, watchRepositories, watchTemporal } from "./watch.ts";

export interface GatewayOptions extends Watch {
  host: string;
  port: number;
  /** Default: the stored one. */
  token?: string;
  allowHost?: readonly string[];
  maxRuns: number;
  notifyCommand?: string;
  notifyUrl?: string;
  notifyOn: readonly NoticeKind[];
  /** When to send the overview each day. */
  digest?: TimeOfDay;
  temporal?: string;
  /** `exposed`: it can be reached from other machines. */
  onListening(exposed: boolean): Promise<void>;
}

/** Resolves once the signal has aborted, and the gateway has stopped. */
export async function runGateway(options: GatewayOptions): Promise<void> {
  const { notifyCommand, notifyUrl, digest, temporal, signal, log } = options;
  const destinations = [
    ...(notifyCommand ? [commandDestination(notifyCommand)] : []),
    ...(notifyUrl ? [webhookDestination(notifyUrl)] : []),
  ];
  if (digest && destinations.length === 0) {
    throw invalidInput("--digest has nowhere to go. Add --notify-command or --notify-url.");
  }
  if (!digest && options.notifyOn.every((kind) => kind === "digest")) {
    throw invalidInput("The digest has no time, so nothing would be sent. Add one, such as --digest 07:30.");
  }
  if (options.token !== undefined) checkToken(options.token);
  const address = await addressOf(options.host);
  const exposed = !isLoopback(address);
  if (exposed) confineWorkers(options.host);

  const record = await becomeGateway(destinations.length > 0, temporal);
  const token = checkToken(options.token ?? storedSecret("token"));
  // A run that parks gives up its process, since this one will wake it.
  const context = await openContext(temporal, serverDriver("none", "http"));
  const watcher = new RunWatcher(options);
  const names = [...(options.allowHost ?? []), ...(exposed ? [options.host, hostname()] : [])];
  const hosts = { exposed, names: names.map((name) => name.toLowerCase()) };
  const app = createApp(context, { token, loginKey: storedSecret("login-key"), hosts, log });
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ IncomingMessage: OnlySocketsUpgrade }, listener);
  const closeSockets = serveSockets(server, app);
  try {
    const url = await listen(server, address, options.port);
    await announceGateway(record, url);
    await options.onListening(exposed);

    const since = (temporal === undefined && record.notifyingSince) || record.startedAt;
    const notifying = { destinations, kinds: options.notifyOn, since, url, signal, log };
    const notifier = destinations.length > 0 ? new Notifier(context.runs, notifying) : undefined;
    await Promise.all([
      temporal === undefined && readAhead(context.runs),
      // Runs that were started without Temporal still need waking.
      watchLocal(watcher, temporal === undefined ? notifier : undefined, options),
      watchRepositories(options),
      notifier && temporal !== undefined && watchTemporal(context.runs, notifier, options),
      notifier && keepNotifying(notifier, options),
      notifier && digest && sendDigests(new DailyDigest(context.runs, digest, since), notifier, options),
    ]);
  } finally {
    server.close();
    server.closeAllConnections();
    closeSockets();
    await context.close();
    watcher.close();
  }
}

async function addressOf(host: string): Promise<string> {
  const found = host === "" ? undefined : await lookup(host).catch(() => undefined);
  if (found) return found.address;
  throw invalidInput(`Cannot find the address of "${host}". Give --host one of this machine's.`);
}

function confineWorkers(host: string): void {
  const problem = sandboxProblem();
  if (!problem) return void requireSandbox();
  const message = `On ${host}, the gateway's agents must be sandboxed, and there is no sandbox: ${problem} Or leave --host out, and reach it through an SSH tunnel.`;
  throw invalidInput(message);
}

/** Gives the URL at which this machine reaches it. */
async function listen(server: Server, address: string, port: number): Promise<string> {
  try {
    await once(server.listen(port, address), "listening");
  } catch (error) {
    const cause = codeOf(error) === "EADDRINUSE" ? "another program has that port" : messageOf(error);
    throw invalidInput(`Cannot listen on ${address}:${port}: ${cause}. Change --port or --host.`);
  }
  const name = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address.replace(/.*:.*/, "[$&]");
  // It listens on a port, not on a pipe.
  return `http://${name}:${(server.address() as AddressInfo).port}`;
}
