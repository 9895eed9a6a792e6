import type { Adapter, Connection } from "./adapter.ts";
import { carefulForge } from "./careful-forge.ts";
import { refused } from "./failure.ts";
import type { Forge, ForgeKind, ForgeOptions } from "./forge.ts";
import { openGitea } from "./gitea/adapter.ts";
import { openGitHub } from "./github/adapter.ts";
import { openGitLab } from "./gitlab/adapter.ts";
import { Cache } from "./http/cache.ts";
import { Transport } from "./http/transport.ts";
import { locate } from "./locate.ts";
import { remoteOf } from "./remote.ts";
import { basicLogin, tokenFor } from "./token.ts";

const ADAPTERS: Record<ForgeKind, (connection: Connection) => Promise<Adapter>> = {
  github: openGitHub,
  gitlab: openGitLab,
  gitea: openGitea,
};

/** The repository that `origin` names. A forge that is unknown, or a token that will not do, is refused here. */
export async function openForge(given: ForgeOptions): Promise<Forge> {
  const options = { ...given, writers: given.writers ?? process.env.SMITHERS_FORGE_WRITERS?.match(/[^\s,]+/g) ?? [] };
  const place = await locate(await remoteOf(options.cwd), options.kind, options.signal);
  const cache = new Cache(new URL(place.site).origin);
  cache.prune();
  const connection = { ...place, token: await tokenFor(place), cache, options };
  const adapter = await ADAPTERS[place.kind](connection);
  if (options.mustWrite !== false) await checkMayPush(connection, adapter);
  return carefulForge(adapter, place, options);
}

/** The first request of a push. The API tells what the account may do, and only this tells what the token may. */
async function checkMayPush({ site, token, options }: Connection, { path, me, isReader }: Adapter): Promise<void> {
  const url = new URL(`${site}/${path}.git/info/refs?service=git-receive-pack`);
  const headers = { accept: "*/*", authorization: `Basic ${basicLogin(token)}` };
  const { status } = await new Transport(url.origin, token, options).send({ method: "GET", url, headers });
  if (!isReader && status !== 401 && status !== 403) return;
  const next = `Give ${me.login} write access, and check that the repository is not archived.`;
  throw refused(`${token.source} may not push to ${site}/${path}. ${next} ${token.needs}`);
}
