// A lock between machines. To move a ref from a known value is the one write that every forge makes atomic.
import { setTimeout as sleep } from "node:timers/promises";
import { AS_SMITHERS, git } from "../git/git.ts";
import type { Forge, ForgeOptions, PushOutcome } from "./forge.ts";

/** Outside `refs/heads/`, so that it starts no CI and is in nobody's list of branches. */
const TURNS = "refs/smithers-turns";
const POLL_MS = 500;
/** A holder that has kept its turn this long has crashed. */
const LEASE_MS = 120_000;
const EPOCH = "1000000000 +0000";

export interface Refs {
  tipOf(ref: string): Promise<string | undefined>;
  /** The empty string stands for no ref. */
  move(ref: string, from: string, to: string): Promise<PushOutcome>;
}

export function turnsOn(refs: Refs, { cwd, signal }: ForgeOptions): Forge["inTurn"] {
  /** The same after a crash, so that a holder knows its own. */
  async function ticketOf(holder: string): Promise<string> {
    const tree = await git(cwd, ["mktree"]);
    const env = { GIT_AUTHOR_DATE: EPOCH, GIT_COMMITTER_DATE: EPOCH };
    return git(cwd, [...AS_SMITHERS, "commit-tree", "--no-gpg-sign", "-m", holder, tree], { env });
  }

  /** False on a forge that takes no such ref. */
  async function take(ref: string, ticket: string): Promise<boolean> {
    for (let held = "", since = 0; ; ) {
      const { kind } = await refs.move(ref, Date.now() - since < LEASE_MS ? "" : held, ticket);
      if (kind !== "moved") return kind === "pushed";
      const now = (await refs.tipOf(ref)) ?? "";
      if (now !== held) [held, since] = [now, Date.now()];
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  return async (name, holder, work) => {
    const [ref, ticket] = [`${TURNS}/${name}`, await ticketOf(holder)];
    const isHeld = await take(ref, ticket);
    try {
      return await work();
    } finally {
      // If this fails, the lease runs out.
      if (isHeld) await refs.move(ref, ticket, "").catch(() => {});
    }
  };
}
