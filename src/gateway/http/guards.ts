// What a request must pass before it reaches an operation.
import { BlockList, isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { SmithersError } from "../../system/errors.ts";
import { isSame } from "../credentials.ts";

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export const isLoopback = (address: string) => LOOPBACK.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");

export interface HostPolicy {
  /** In lower case, with no port. `localhost` and loopback addresses need no mention. */
  names: readonly string[];
  /** It listens beyond loopback, so any IP address may be its own. */
  exposed: boolean;
}

/**
 * A page on another site can reach loopback: directly, which its `Origin` gives away, or under a name of its own that it
 * points here, which `Host` does. Any port will do in `Host`, since a tunnel changes it.
 */
export function sameSiteOnly({ names, exposed }: HostPolicy): MiddlewareHandler {
  return async ({ req }, next) => {
    const host = req.header("host")?.toLowerCase() ?? "";
    const name = host.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1");
    const isOwn = isIP(name) ? exposed || isLoopback(name) : name === "localhost";
    if (!isOwn && !names.includes(name)) {
      const message = "The gateway does not answer to that Host. Use its own address, or start it with --allow-host.";
      throw new SmithersError("FORBIDDEN", message);
    }
    const origin = req.header("origin")?.toLowerCase();
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new SmithersError("FORBIDDEN", "The gateway takes no request from a page of another origin.");
    }
    await next();
  };
}

export function tokenOnly(token: string): MiddlewareHandler {
  return async (c, next) => {
    const given = /^bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    if (given === undefined || !isSame(given, token)) {
      c.header("WWW-Authenticate", "Bearer");
      const cause = given === undefined ? "The request has no token" : "The token is wrong";
      throw new SmithersError("UNAUTHORIZED", `${cause}. Send the gateway's as: Authorization: Bearer TOKEN`);
    }
    await next();
  };
}
