// Who goes on with a run that no process is running.

import type { SeatEnvironment } from "../../records/runs.ts";
import type { Database } from "../../store/database.ts";
import { type GatewayRecord, gotNowhere, readGateway, readRevival } from "../../store/gateway.ts";
import { openRequests } from "../../store/requests.ts";
import { hasLiveOwner, type RunSummary } from "../../store/runs.ts";
import { labelsOf, listSeats } from "../../store/seats.ts";
import { listTasks, seatsUsed } from "../../store/tasks.ts";
import { ownCommand } from "../../system/own-command.ts";
import { isAlive } from "../../system/processes.ts";
import { counted, listed } from "../../system/wording.ts";

export interface Waking {
  by: "gateway" | "temporal" | "nobody";
  /** A sentence or two that say so. */
  text: string;
  /** A request is queued for it, which only whoever resumes it can carry out. */
  kept?: true;
}

export function liveGateway(db: Database): GatewayRecord | undefined {
  const gateway = readGateway(db);
  return gateway && isAlive(gateway.owner) ? gateway : undefined;
}

/** Undefined for a run that has an owner, or that time alone will never move. */
export function wakingOf(db: Database, run: RunSummary): Waking | undefined {
  const { status, resumesAt } = run;
  const kept = keptFor(db, run);
  if (kept) return kept;
  const isDue = status === "running" || (status.startsWith("waiting-") && resumesAt !== undefined);
  if (!isDue || hasLiveOwner(run)) return undefined;
  const verb = status === "running" ? "resume" : "wake";
  const nobody = (cause: string): Waking => ({ by: "nobody", text: `Nobody will ${verb} it: ${cause}` });
  if (!run.origin.file) return nobody("only the program that started it can.");
  const gateway = liveGateway(db);
  if (!gateway) return nobody("no gateway is running. Start one with: smithers gateway");
  const { needed, others } = missingKeys(db, run, gateway.keys);
  if (needed.length > 0) return nobody(`the gateway lacks the run's ${listed(needed)}.`);
  const revival = readRevival(db, run.num);
  const { tries = 0, reason = "" } = revival && gotNowhere(run, revival) ? revival : {};
  const sentences = [
    `The gateway (process ${gateway.owner.pid}) will ${verb} it.`,
    others.length > 0 && `It lacks the run's ${listed(others)}, which no agent has needed so far.`,
    reason && `It has tried ${counted(tries, "time")}: ${reason.split("\n", 1)[0]}`,
  ];
  return { by: "gateway", text: sentences.filter(Boolean).join(" ") };
}

/** Any other request is about to be carried out by the process that left it. */
function keptFor(db: Database, run: RunSummary): Waking | undefined {
  if (openRequests(db, run.num).length === 0 || hasLiveOwner(run)) return undefined;
  const { needed } = missingKeys(db, run, liveGateway(db)?.keys ?? {});
  if (run.origin.file && needed.length === 0) return undefined;
  return {
    by: "nobody",
    kept: true,
    text: `What you asked is kept, and has yet to take effect. ${whoResumes(run, needed)}`,
  };
}

/** For a run that a daemon cannot resume: it has no file, or the daemon lacks the keys that are `needed`. */
export function whoResumes({ id, origin }: RunSummary, needed: readonly string[]): string {
  if (!origin.file) return `The program that started run ${id} must resume it.`;
  return `It spends the key in ${listed(needed)}. Resume it from a shell that has it: ${ownCommand(undefined, "up", "--resume", id)}`;
}

/** The variables whose keys the run had, and `keys` lacks. It has used or waits for a seat of each that is `needed`. */
export function missingKeys(db: Database, run: RunSummary, keys: SeatEnvironment["keys"]) {
  const missing = Object.entries(run.origin.seats?.keys ?? {}).filter(([name, hash]) => keys[name] !== hash);
  const seats = missing.length > 0 ? [...seatsUsed(db, run.num), ...seatsAwaited(db, run)] : [];
  const isNeeded = ([name, hash]: [string, string]) =>
    run.error?.needsKeys?.includes(name) || seats.some((id) => id.includes(`#${hash}`));
  const needed = missing.filter(isNeeded).map(([name]) => name);
  return { needed, others: missing.map(([name]) => name).filter((name) => !needed.includes(name)) };
}

function seatsAwaited(db: Database, run: RunSummary): string[] {
  const rungs = listTasks(db, run.num, "waiting").flatMap(({ wait }) =>
    wait?.kind === "waiting-quota" ? wait.rungs : [],
  );
  const labels = new Set(rungs.map(({ seat }) => seat));
  return listSeats(db).flatMap((seat) => (labelsOf(seat).some((label) => labels.has(label)) ? seat.id : []));
}
