// Requests to the gateway, typed by its routes.
import type { ApiError, Login, Reads, Writes } from "../../operations/api-types.ts";
import { type Query, withQuery } from "./location.ts";
import { stored } from "./shared.ts";
import type { Asking, fetchOverSocket } from "./socket.ts";

/** Not a cookie, which every other server on this host would be sent too. */
export const token = stored("smithers-token");

export class Refusal extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status: number,
  ) {
    super(message);
  }
}

export function refusalOf(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal("The gateway does not answer. See: smithers gateway status", 0);
}

/** `runId` goes into the path, and the rest into the query. */
export function pathOf(route: keyof Reads | keyof Writes, { runId = "", ...query }: Query = {}): string {
  return withQuery(`/api${route.replace(":runId", encodeURIComponent(runId))}`, query);
}

export async function request(path: string, init: Asking = {}, send: typeof fetchOverSocket = fetch) {
  const sent = token.value;
  const response = await send(path, { ...init, headers: { ...init.headers, authorization: `Bearer ${sent}` } });
  if (response.ok) return response;
  if (response.status === 401 && path.startsWith("/api") && token.value === sent) token.set(null);
  // A proxy in between has errors of its own.
  const body: Partial<ApiError> = await response.json().catch(() => ({}));
  throw new Refusal(body.error?.message ?? `The gateway answered ${response.status}.`, response.status);
}

async function postJson<Answer>(path: string, body: unknown): Promise<Answer> {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export function post<Route extends keyof Writes>(route: Route, body: Writes[Route][0], runId?: string) {
  return postJson<Writes[Route][1]>(pathOf(route, { runId }), body);
}

export async function logIn(code: string): Promise<void> {
  token.set((await postJson<Login[1]>("/login", { code })).token);
}
