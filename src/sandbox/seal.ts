// A sealed workspace stands in for a checkout: commands find it at that checkout's path, and share nothing else with it.
import { isIP } from "node:net";
import { invalidInput } from "../system/errors.ts";
import { isLoopback, isThisMachine, type Service, serviceIn } from "./addresses.ts";

/** Plain data, with no secret in it. Paths are absolute. */
export interface Seal {
  /** The real path of the checkout. The workspace is shown there, in its place, and commands start there. */
  at: string;
  /** Each `source`, a real path on this machine, is shown read-only at `path`. */
  shown: readonly { path: string; source: string }[];
  /** `host:port` of each service that can be reached from the private loopback. */
  services: readonly string[];
  /** Variables of this process that commands get besides the allow-list. */
  passed: readonly string[];
  /** Variables that are set, or unset with `null`, on top of those. */
  env: Readonly<Record<string, string | null>>;
  /** Further files and folders to write to. */
  writable: readonly string[];
  /** What is written in the place of one of those, by its real path. Only where paths can be remapped. */
  copies?: Readonly<Record<string, string>>;
  /** Package managers write to `own`, which begins with what `shared` holds. `shared` is never written. */
  caches: { own: string; shared?: string };
}

/** Listening below this takes a capability, and nothing in a sandbox has one. */
export const FIRST_OPEN_PORT = 1024;

/** Throws unless `text` is the `HOST:PORT` of something that a sealed command can be connected to. */
export function parseService(text: string): Service {
  const refuse = (why: string) => invalidInput(`The service "${text}" ${why}`);
  const service = serviceIn(text.trim());
  if (!service) throw refuse("is not HOST:PORT with a port from 1 to 65535. Write it like localhost:5432.");
  const { host, port } = service;
  const isProxied = !isLoopback(host) && (port === 80 || port === 443);
  if (isProxied) return service;
  if (port < FIRST_OPEN_PORT) {
    throw refuse(`has a port below ${FIRST_OPEN_PORT}, which a sandbox cannot offer. Forward a higher port to it.`);
  }
  if (isIP(host) && !isThisMachine(host)) {
    throw refuse("is another machine's address, to which a sandbox has no route. Use a host name for it.");
  }
  return service;
}
