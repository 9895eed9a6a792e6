import { type AnyAgent, adoptAgent } from "../agents/adopt.ts";
import type { AgentLike, Seat } from "../agents/contract.ts";
import type { Database } from "../store/database.ts";
import { changeSeat, type SeatRecord } from "../store/seats.ts";
import { SmithersError } from "../system/errors.ts";
import { identify, isAlive } from "../system/processes.ts";
import { headroomOf } from "./ledger.ts";

export interface SeatPoolOptions {
  /** One for each agent, in order. Default: equal. */
  weights?: readonly number[];
  /** The most attempts that pools run on one seat at once, counted across processes. */
  maxConcurrency?: number;
  /** How long the first attempt on an idle seat runs alone, so that it can refresh the login. Default: 2000. */
  staggerMs?: number;
}

export interface PoolTerms {
  weight: number;
  maxConcurrency: number;
  staggerMs: number;
}

export interface SeatPool extends AgentLike {
  members: readonly { agent: AgentLike; terms: PoolTerms }[];
}

const LOAD_HALF_LIFE_MS = 3_600_000;
const COLD_AFTER_MS = 5 * 60_000;
/** A seat that reads as full but is not blocked still gets a little work. */
const LEAST_HEADROOM = 0.02;

/** One rung that spreads its tasks over several seats, by weight and by the quota that each has left. */
export function seatPool(agents: readonly AnyAgent[], options: SeatPoolOptions = {}): SeatPool {
  const refuse = (problem: string) => new SmithersError("INVALID_WORKFLOW", `seatPool: ${problem}.`);
  if (!Array.isArray(agents) || agents.length === 0) throw refuse("give it a list of at least one agent");
  const isAmount = (n: number) => typeof n === "number" && n >= 0 && n < Infinity;
  const { weights = agents.map(() => 1), maxConcurrency = Infinity, staggerMs = 2_000, ...rest } = options;
  const [unknown] = Object.keys(rest);
  if (unknown) throw refuse(`there is no option "${unknown}". It takes weights, maxConcurrency and staggerMs`);
  if (!Array.isArray(weights) || weights.length !== agents.length || !weights.every((w) => isAmount(w) && w > 0)) {
    throw refuse(`weights must be a list of ${agents.length} numbers above 0, one for each agent`);
  }
  if (!(Math.floor(maxConcurrency) === maxConcurrency && maxConcurrency >= 1)) {
    throw refuse("maxConcurrency must be a whole number, 1 or more");
  }
  if (!isAmount(staggerMs)) throw refuse("staggerMs must be a number, 0 or more");
  const members = agents.map(adoptAgent).map((agent, index) => {
    if (isPool(agent)) throw refuse("a pool cannot hold a pool. List its agents instead");
    return { agent, terms: { weight: weights[index] ?? 1, maxConcurrency, staggerMs } };
  });
  return {
    engine: "seat-pool",
    members,
    generate: () => Promise.reject(refuse("only a run can choose among its seats. Give the pool to a <Task>")),
  };
}

export function isPool(agent: AgentLike): agent is SeatPool {
  return agent.engine === "seat-pool" && "members" in agent;
}

/** A pool's agents, or else the agent itself. */
export function agentsIn(agent: AgentLike): AgentLike[] {
  return isPool(agent) ? agent.members.map((member) => member.agent) : [agent];
}

/** Wraps an agent, or each agent of a pool, which stays a pool on the same terms. */
export function wrapAgents(agent: AgentLike, wrap: (agent: AgentLike) => AgentLike): AgentLike | SeatPool {
  if (!isPool(agent)) return wrap(agent);
  return { ...agent, members: agent.members.map((member) => ({ ...member, agent: wrap(member.agent) })) };
}

function loadOf(seat: SeatRecord | undefined, now: number): number {
  return seat?.load ? seat.load.amount * 0.5 ** (Math.max(0, now - seat.load.at) / LOAD_HALF_LIFE_MS) : 0;
}

/** The member for which this is lowest gets the next task. */
export function pressureOn(seat: SeatRecord | undefined, model: string | undefined, terms: PoolTerms, now: number) {
  return (loadOf(seat, now) + 1) / (terms.weight * Math.max(LEAST_HEADROOM, headroomOf(seat, model, now)));
}

export function hasRoom(seat: SeatRecord | undefined, terms: PoolTerms, now: number): boolean {
  const limit = now < (seat?.warmAt ?? 0) ? 1 : terms.maxConcurrency;
  return !seat || seat.turns.length < limit || seat.turns.filter(isAlive).length < limit;
}

/** Takes a place on a seat, if it has room. The function that this returns gives the place back. */
export function takeTurn(db: Database, seat: Seat, terms: PoolTerms, token: string): (() => void) | undefined {
  const taken = changeSeat(db, seat, (record) => {
    const now = Date.now();
    if (!hasRoom(record, terms, now)) return false;
    const self = identify(process.pid);
    const live = record.turns.filter((turn) =>
      turn.pid === self?.pid ? turn.started === self.started : isAlive(turn),
    );
    if (live.length === 0 && now - (record.load?.at ?? 0) > COLD_AFTER_MS) record.warmAt = now + terms.staggerMs;
    record.turns = self ? [...live, { ...self, token }] : live;
    record.load = { amount: loadOf(record, now) + 1, at: now };
    return true;
  });
  if (!taken) return undefined;
  return () =>
    changeSeat(db, seat, (record) => {
      record.turns = record.turns.filter((turn) => turn.token !== token);
      record.warmAt = undefined;
    });
}
