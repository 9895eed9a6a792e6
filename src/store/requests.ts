// Only a run's owner writes to it. Anyone else leaves a request here, which the owner carries out or refuses.

import type { Request } from "../records/requests.ts";
import { redact, refuseKeysIn } from "../system/secrets.ts";
import type { Database } from "./database.ts";

export interface OpenRequest {
  id: number;
  request: Request;
}

/** `check` runs in the same transaction, and throws to refuse. */
export function submitRequest(db: Database, run: number, request: Request, check?: () => void): number {
  refuseKeysIn("What you sent", request);
  const sql = "INSERT INTO requests (run, detail) VALUES (?, ?) RETURNING id";
  return db.transaction(() => {
    check?.();
    return db.get<{ id: number }>(sql, run, JSON.stringify(request))?.id ?? 0;
  });
}

export function openRequests(db: Database, run: number): OpenRequest[] {
  return db
    .all<{ id: number; detail: string }>("SELECT * FROM requests WHERE run = ? AND refusal IS NULL ORDER BY id", run)
    .map(({ id, detail }) => ({ id, request: JSON.parse(detail) }));
}

export function closeRequest(db: Database, id: number, refusal?: string): void {
  if (refusal === undefined) db.run("DELETE FROM requests WHERE id = ?", id);
  else db.run("UPDATE requests SET refusal = ? WHERE id = ?", JSON.stringify(redact(refusal)), id);
}

export type RequestFate = { kind: "open" } | { kind: "done" } | { kind: "refused"; reason: string };

export function fateOf(db: Database, id: number): RequestFate {
  const row = db.get<{ refusal: string | null }>("SELECT refusal FROM requests WHERE id = ?", id);
  if (!row) return { kind: "done" };
  return row.refusal === null ? { kind: "open" } : { kind: "refused", reason: JSON.parse(row.refusal) };
}
