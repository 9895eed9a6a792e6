// Which forge a remote is on, and where. No token is sent before that is known.
import { fetchOutbound } from "../system/outbound.ts";
import { parseJson } from "../system/parse-json.ts";
import { refused, unavailable } from "./failure.ts";
import { FORGE_KINDS, type ForgeKind } from "./forge.ts";
import { Cache } from "./http/cache.ts";
import { readBody, reasonOf } from "./http/transport.ts";
import { kindOfHost, type Place, type Remote } from "./remote.ts";

const PROBE_MS = 15_000;
/** How deep a folder GitLab is looked for in. */
const MOST_FOLDERS = 2;

interface Probe {
  path: string;
  fits(response: Response, body: Record<string, unknown>): boolean;
}

const PROBES: Record<ForgeKind, Probe> = {
  gitea: {
    path: "api/v1/version",
    fits: ({ ok }, { version, message }) => (ok ? typeof version === "string" : /signed in user/.test(`${message}`)),
  },
  gitlab: {
    path: "api/v4/version",
    fits: ({ headers }, { message, revision }) =>
      headers.has("x-gitlab-meta") || message === "401 Unauthorized" || typeof revision === "string",
  },
  github: {
    path: "api/v3/meta",
    fits: ({ headers }, body) =>
      headers.has("x-github-request-id") ||
      headers.has("x-github-enterprise-version") ||
      "verifiable_password_authentication" in body,
  },
};

export async function locate(remote: Remote, given?: ForgeKind, signal?: AbortSignal): Promise<Place> {
  const known = kindOfHost(remote.origin);
  if (known && given && known !== given) {
    throw refused(`origin is on ${remote.origin}, which is not ${given}. Leave out --forge.`);
  }
  const kind = known ?? given;
  if (known) return placeAt(remote, known, 0);
  const places = (kind ? [kind] : FORGE_KINDS.toReversed()).flatMap((each) => placesOf(remote, each));
  if (kind && places[0] && places.length === 1) return places[0];

  const cache = new Cache(remote.origin);
  const key = `place ${remote.segments.join("/")}`;
  const found = places.find((place) => cache.read(key) === `${place.kind} ${place.site}`);
  if (found) return found;
  for (const place of places) {
    if (!(await answers(place, signal))) continue;
    cache.write(key, `${place.kind} ${place.site}`);
    return place;
  }
  if (kind) return placeAt(remote, kind, 0);
  const elsewhere = remote.overSsh ? " If its pages are at another address, set SMITHERS_FORGE_URL to that." : "";
  throw refused(
    `${remote.origin} does not answer as GitHub, GitLab or Gitea does. If it is one of them, say which with --forge.${elsewhere}`,
  );
}

function placeAt({ origin, segments }: Remote, kind: ForgeKind, folders: number): Place {
  return { kind, site: [origin, ...segments.slice(0, folders)].join("/"), path: segments.slice(folders).join("/") };
}

/** Only GitLab has subgroups, which an address does not tell from the folder that it is served from. */
function placesOf(remote: Remote, kind: ForgeKind): Place[] {
  const spare = remote.segments.length - 2;
  if (kind !== "gitlab") return [placeAt(remote, kind, spare)];
  return Array.from({ length: Math.min(spare, MOST_FOLDERS) + 1 }, (_, folders) => placeAt(remote, kind, folders));
}

async function answers({ kind, site }: Place, signal?: AbortSignal): Promise<boolean> {
  const { path, fits } = PROBES[kind];
  const next =
    "Check the network and origin's address. If that is for SSH, SMITHERS_FORGE_URL names the forge's pages.";
  try {
    const response = await fetchOutbound(new URL(`${site}/${path}`), { redirect: "manual", signal }, PROBE_MS);
    const body = await readBody(response);
    if (response.status >= 500) throw new Error(`it answered ${response.status}`);
    return fits(response, Object(parseJson(body)));
  } catch (error) {
    signal?.throwIfAborted();
    throw unavailable(`${site} cannot be reached: ${reasonOf(error)}. ${next}`);
  }
}
