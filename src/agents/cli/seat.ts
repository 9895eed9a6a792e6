import { fingerprint } from "../../system/secrets.ts";
import type { Seat } from "../contract.ts";

/** For a harness in which more than the config directory says whose quota is spent. `parts` may hold keys. */
export function narrowSeat(seat: Seat, parts: unknown[], name?: string): Seat {
  if (parts.length === 0) return seat;
  const hash = fingerprint(JSON.stringify(parts));
  return { ...seat, id: `${seat.id}#${hash}`, label: name ? `${seat.label} ${name}` : seat.label };
}
