// What is known of every seat's quota, and lifting its blocks by hand.
import { existsSync } from "node:fs";
import type { Seat } from "../agents/contract.ts";
import { ADAPTERS } from "../agents/harnesses/shipped.ts";
import { type Block, labelsOf, type SeatRecord } from "../store/seats.ts";
import { invalidInput, messageOf } from "../system/errors.ts";
import { accountsAndKeys, agentOf } from "./account-agent.ts";
import { type Account, readAccounts, withLabel } from "./accounts.ts";
import type { Ledger } from "./ledger.ts";
import { seatOf } from "./manage-accounts.ts";
import { billsKey } from "./providers.ts";
import { type Probed, probe } from "./usage-probe.ts";

/** Times are ISO 8601. What is unknown is left out. */
export interface UsageReport {
  accountLabel: string;
  /** False for a seat that a workflow named itself, or a CLI's usual login. */
  isAccount: boolean;
  provider?: string;
  authMode?: "subscription" | "api-key" | "cloud";
  /** `local`: the figures were already in the ledger. */
  source: "oauth" | "headers" | "local" | "none";
  windows: UsageWindow[];
  blocks: UsageBlock[];
  planType?: string;
  /** When the newest figure was seen. */
  fetchedAt?: string;
  /** A figure is old, or its window has reset since. */
  stale: boolean;
  /** Smithers shows only what a provider said. */
  estimate: false;
  error?: string;
}

export interface UsageWindow {
  id: string;
  label: string;
  unit: "percent";
  usedPercent?: number;
  resetsAt?: string;
  model?: string;
  seenAt: string;
}

export interface UsageBlock {
  /** Without one, it covers the whole seat. */
  model?: string;
  reason: string;
  since: string;
  until: string;
}

const STALE_AFTER_MS = 10 * 60_000;
const PROBE_TIMEOUT_MS = 20_000;
/** Each probe of a subscription is a large process. */
const PROBES_AT_ONCE = 8;

/** Only with `fresh` is anything started or sent. */
export async function readUsage(ledger: Ledger, { fresh = false, timeoutMs = PROBE_TIMEOUT_MS } = {}) {
  const accounts = readAccounts();
  const taken = new Set(accounts.map((account) => seatOf(account)?.id));
  const usual = (await usualLogins()).filter((login) => !taken.has(seatOf(login)?.id));
  const entries = [...accounts, ...usual].map((account) => ({ account, seat: seatOf(account) }));
  const probes = fresh ? await probeEach(entries, ledger, timeoutMs) : new Map<string, Probed>();

  const now = Date.now();
  const unclaimed = ledger.all().filter((record) => !entries.some(({ seat }) => seat?.id === record.id));
  // Without an account's key its seat's id is unknown, but a process that had the key gave the seat the account's label.
  const namesakes = (account: Account) => unclaimed.filter((record) => labelsOf(record).includes(account.label));
  const keyless = entries.flatMap(({ account, seat }) => (seat ? [] : namesakes(account)));
  const listed = entries.map(
    ({ account, seat }): UsageReport => ({
      accountLabel: account.label,
      isAccount: accounts.includes(account),
      provider: account.provider,
      authMode: account.cloud ? "cloud" : billsKey(account) ? "api-key" : "subscription",
      ...(seat
        ? figuresOf(ledger.read(seat.id), probes.get(seat.id), now)
        : figuresOf(newestOf(namesakes(account)), { error: whyUnusable(account) }, now)),
    }),
  );
  const others = unclaimed
    .filter((record) => !keyless.includes(record))
    .map((record): UsageReport => ({ accountLabel: record.label, isAccount: false, ...figuresOf(record, {}, now) }))
    .filter(({ blocks, windows }) => blocks.length > 0 || windows.some((window) => window.resetsAt));
  return [...listed, ...others];
}

/** An account has had several seats if its key has been replaced. */
function newestOf(records: SeatRecord[]): SeatRecord | undefined {
  const heardAt = ({ blocks, windows }: SeatRecord) =>
    Math.max(0, ...blocks.map(({ since }) => since), ...windows.map(({ seenAt }) => seenAt));
  return records.toSorted((a, b) => heardAt(a) - heardAt(b)).at(-1);
}

/** Lifts the blocks on every seat that goes by a label: as an account, as a CLI's usual login, or in a workflow. */
export async function unblock(ledger: Ledger, label: string): Promise<UsageBlock[]> {
  const accounts = accountsAndKeys();
  const account = withLabel(accounts, label);
  const logins = [account, withLabel(await usualLogins(), label)].flatMap((login) => (login && seatOf(login)) ?? []);
  const named = ledger.all().filter((record) => labelsOf(record).some((one) => withLabel([{ label: one }], label)));
  const seats: Seat[] = [...logins, ...named];
  if (!account && seats.length === 0) {
    const blocked = ledger.all().filter((record) => activeBlocks(record, Date.now()).length > 0);
    const labels = new Set([...accounts, ...blocked].map((one) => one.label));
    const known = labels.size > 0 ? `The seats are: ${[...labels].join(", ")}.` : "No seat is blocked.";
    throw invalidInput(`There is no account or seat "${label}". ${known}`);
  }
  return seats.flatMap((seat) => {
    const lifted = activeBlocks(ledger.read(seat.id), Date.now());
    ledger.unblock(seat);
    return lifted;
  });
}

/** Of the harnesses that can say what they have spent, the logins that they use when no account names another. */
async function usualLogins(): Promise<Account[]> {
  const logins = ADAPTERS.filter(({ descriptor }) => descriptor.usage && descriptor.account).map(async (Agent) => {
    const { engine } = Agent.descriptor;
    const { path, configDir } = await new Agent({}).describe();
    return path && configDir && existsSync(configDir) ? { label: engine, provider: engine } : [];
  });
  return (await Promise.all(logins)).flat();
}

/** Each seat is asked once, however many labels it has: two processes would race to refresh its login. */
async function probeEach(entries: { account: Account; seat?: Seat }[], ledger: Ledger, timeoutMs: number) {
  const probes = new Map<string, Probed>();
  const queue = entries.values();
  const work = async () => {
    for (const { account, seat } of queue) {
      if (!seat || probes.has(seat.id)) continue;
      probes.set(seat.id, {});
      probes.set(seat.id, await probe(account, seat, ledger, timeoutMs));
    }
  };
  await Promise.all(Array.from({ length: PROBES_AT_ONCE }, work));
  return probes;
}

function figuresOf(record: SeatRecord | undefined, { source, planType, error }: Probed = {}, now: number) {
  const stored = record?.windows ?? [];
  const isOver = ({ resetsAt = Infinity, seenAt }: (typeof stored)[number]) =>
    // A key's window may reset within milliseconds, and its figure should last long enough to be read.
    resetsAt <= now && !(source && now - seenAt < PROBE_TIMEOUT_MS);
  const windows = stored.map((window): UsageWindow => {
    const { id, label, model, usedPercent, resetsAt, seenAt } = window;
    const current = isOver(window) ? {} : { usedPercent, resetsAt: resetsAt === undefined ? undefined : iso(resetsAt) };
    return { id, label, unit: "percent", ...current, model, seenAt: iso(seenAt) };
  });
  return {
    source: source ?? (stored.length > 0 ? "local" : "none"),
    windows,
    blocks: activeBlocks(record, now),
    planType,
    fetchedAt: stored.length > 0 ? iso(Math.max(...stored.map(({ seenAt }) => seenAt))) : undefined,
    stale: stored.some((window) => isOver(window) || now - window.seenAt > STALE_AFTER_MS),
    estimate: false,
    error,
  } as const;
}

function activeBlocks(record: SeatRecord | undefined, now: number): UsageBlock[] {
  const shown = ({ model, reason, since, until }: Block) => ({ model, reason, since: iso(since), until: iso(until) });
  return record?.blocks.filter(({ until }) => until > now).map(shown) ?? [];
}

function whyUnusable(account: Account): string | undefined {
  try {
    agentOf(account);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Unlike `toISOString`, this does not throw for a time that a provider put beyond the calendar. */
function iso(ms: number): string {
  return new Date(ms).toJSON();
}
