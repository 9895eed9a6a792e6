// The gateway's HTTP side: the API, the login and the dashboard's files.

import { serveStatic } from "@hono/node-server/serve-static";
import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { Operation, OperationContext } from "../../operations/operation.ts";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { ownFile } from "../../system/own-file.ts";
import { isLoginCode } from "../credentials.ts";
import { errorBody } from "../error-body.ts";
import { type BodyLimit, bodyOf } from "./body.ts";
import { type HostPolicy, sameSiteOnly, tokenOnly } from "./guards.ts";
import { READS, STREAMS, WRITES } from "./routes.ts";
import { respondWith } from "./streams.ts";

const API_BODY: BodyLimit = { bytes: 4 * 2 ** 20, inWords: "4 MiB" };
const LOGIN_BODY: BodyLimit = { bytes: 1024, inWords: "1 KiB" };
const SELF = ["'self'"];
const NONE = ["'none'"];

/** Any other error of ours tells the caller what to correct, and is a 400. */
const STATUS: Record<string, ContentfulStatusCode> = {
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NO_ROUTE: 404,
  RUN_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  NO_OUTPUT: 404,
  RUN_OWNED: 409,
  SESSION_BUSY: 409,
  TOO_LARGE: 413,
  INTERNAL: 500,
  STORE_UNAVAILABLE: 503,
  FORGE_UNAVAILABLE: 503,
};

export interface AppOptions {
  token: string;
  loginKey: string;
  hosts: HostPolicy;
  /** The folder of the dashboard's files. */
  pages?: string;
  log(text: string): void;
}

export function createApp(context: OperationContext, options: AppOptions): Hono {
  const { token, loginKey, pages = ownFile("dashboard") } = options;
  const app = new Hono();
  app.onError((error, c) => {
    const body = errorBody(error);
    const status = STATUS[body.error.code] ?? 400;
    if (status === 500 && !c.req.raw.signal.aborted) options.log(`A request failed: ${body.error.message}`);
    return c.json(body, status);
  });
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        ...{ defaultSrc: NONE, baseUri: NONE, formAction: NONE, frameAncestors: NONE },
        ...{ scriptSrc: SELF, styleSrc: SELF, connectSrc: SELF, imgSrc: [...SELF, "data:"] },
      },
      // Behind a proxy with TLS, this would bind every other service of that name too.
      strictTransportSecurity: false,
      xFrameOptions: "DENY",
    }),
    (c, next) => {
      c.header("Cache-Control", "no-store");
      return next();
    },
    sameSiteOnly(options.hosts),
  );
  app.use("/api/*", tokenOnly(token));

  for (const [path, operation] of Object.entries(READS)) {
    app.get(`/api${path}`, async (c) => {
      const args = { ...queryOf(c, operation), ...c.req.param() };
      const stream = c.req.header("accept")?.includes("text/event-stream") && STREAMS[path];
      if (!stream || c.req.method === "HEAD") return json(c, await operation.call(context, args, c.req.raw.signal));
      return respondWith(c, (signal) => stream(context, args, signal, lastEventId(c)));
    });
  }
  for (const [path, operation] of Object.entries(WRITES)) {
    app.post(`/api${path}`, async (c) =>
      json(c, await operation.call(context, { ...(await bodyOf(c, API_BODY)), ...c.req.param() }, c.req.raw.signal)),
    );
  }
  app.all("/api/*", noRoute);

  app.post("/login", async (c) => {
    const { code } = await bodyOf(c, LOGIN_BODY);
    if (typeof code === "string" && isLoginCode(code, loginKey)) return c.json({ token });
    throw new SmithersError(
      "UNAUTHORIZED",
      "This link is wrong or has expired. For a new one: smithers gateway status",
    );
  });
  app.get("*", serveStatic({ root: pages }));
  // Each view has a URL of its own, and one page shows them all.
  const page = serveStatic({ root: pages, path: "index.html" });
  app.get("*", (c, next) => (c.req.header("accept")?.includes("text/html") ? page(c, next) : next()));
  app.all("*", noRoute);
  return app;
}

function noRoute({ req }: Context): never {
  throw new SmithersError("NO_ROUTE", `There is no ${req.method} ${req.path}. The routes are in docs/gateway.md.`);
}

/** A query holds only text. Digits become a number for a field that takes no text. */
function queryOf({ req }: Context, { input }: Operation): Record<string, unknown> {
  const isNumber = (name: string, text: string) => /^\d+$/.test(text) && !input.shape[name]?.safeParse?.(text).success;
  const fields = Object.entries(req.query());
  return Object.fromEntries(fields.map(([name, text]) => [name, isNumber(name, text) ? Number(text) : text]));
}

function lastEventId({ req }: Context): number | undefined {
  const id = req.header("last-event-id");
  if (!id || /^\d{1,15}$/.test(id)) return id ? Number(id) : undefined;
  throw invalidInput("Last-Event-ID must be the id of a message that this stream has sent.");
}

const json = (c: Context, value: unknown) => c.body(JSON.stringify(value), 200, { "Content-Type": "application/json" });
