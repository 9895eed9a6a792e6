// From a checkout's `origin` to where its forge answers.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { askGit } from "../git/git.ts";
import { orUndefined } from "../system/errors.ts";
import { refused } from "./failure.ts";
import type { ForgeKind } from "./forge.ts";

export interface Remote {
  /** The scheme, the host and the port of the forge's pages. */
  origin: string;
  /** The repository's path. It starts with the folder that the forge is served from, if there is one. */
  segments: string[];
  overSsh: boolean;
}

/** Where one repository is. */
export interface Place {
  kind: ForgeKind;
  /** The forge's front page, with no final slash. */
  site: string;
  /** `owner/name`, with any subgroups between them. */
  path: string;
}

const SCP_LIKE = /^(?:[^@/]+@)?(\[[\da-f:]+\]|\w[\w.-]*):(?!\/\/)(.+)$/i;
/** These take SSH on port 443, for networks that block 22. */
const SSH_FRONT = /^(?:ssh\.(?=github\.com$)|altssh\.(?=gitlab\.com$)|www\.(?=git(?:hub|lab)\.com$))/;
const KNOWN_HOSTS: [RegExp, ForgeKind][] = [
  [/^github\.com$|\.ghe\.com$/, "github"],
  [/^gitlab\.com$/, "gitlab"],
  [/^(gitea\.com|codeberg\.org)$/, "gitea"],
];

export function kindOfHost(origin: string): ForgeKind | undefined {
  return KNOWN_HOSTS.find(([host]) => host.test(new URL(origin).host))?.[1];
}

/** Undefined for what is on no server, such as a folder. A login in the address is dropped. */
export function parseRemote(address: string): Remote | undefined {
  const [, host, path] = SCP_LIKE.exec(address.trim()) ?? [];
  const url = orUndefined(() => new URL(host ? `ssh://${host}/${path}` : address.trim()));
  if (!url?.hostname || !/^(https?|ssh|git|git\+ssh|ssh\+git):$/.test(url.protocol)) return undefined;
  const segments = url.pathname
    .replace(/\.git\/?$/i, "")
    .split("/")
    .filter(Boolean);
  if (segments.length < 2) return undefined;
  const overSsh = !url.protocol.startsWith("http");
  const hostname = url.hostname.toLowerCase().replace(SSH_FRONT, "");
  // The port of SSH says nothing of where the pages are.
  const port = overSsh || !url.port ? "" : `:${url.port}`;
  return { origin: `${overSsh ? "https:" : url.protocol}//${hostname}${port}`, segments, overSsh };
}

export async function remoteOf(cwd: string): Promise<Remote> {
  const written = await askGit(cwd, ["config", "--get", "remote.origin.url"]);
  if (!written) {
    throw refused(`${cwd} has no remote called origin, so its forge is unknown. Add one: git remote add origin URL`);
  }
  // What `insteadOf` makes of an address is often a mirror or the way in by SSH, so it counts only for a shorthand.
  const isWhole = /^https?:\/\//i.test(written);
  const remote = parseRemote(isWhole ? written : ((await askGit(cwd, ["remote", "get-url", "origin"])) ?? ""));
  if (!remote) {
    throw refused("origin is not the address of a repository on GitHub, GitLab or Gitea. See: git remote -v");
  }
  return remote.overSsh && !kindOfHost(remote.origin) ? pagesOf(remote) : remote;
}

async function pagesOf(remote: Remote): Promise<Remote> {
  const host = await sshHostOf(new URL(remote.origin).hostname);
  const origin = `https://${host.replace(SSH_FRONT, "")}`;
  const given = process.env.SMITHERS_FORGE_URL;
  if (!given || kindOfHost(origin)) return { ...remote, origin };
  const site = /^https?:\/\//i.test(given) && parseRemote(`${given}/${remote.segments.join("/")}`);
  if (!site) throw refused("SMITHERS_FORGE_URL must be the forge's front page, such as https://git.example.com:8443.");
  return site;
}

/** People with several accounts give the forge other names in their SSH settings. */
async function sshHostOf(alias: string): Promise<string> {
  if (!/^\w/.test(alias)) return alias;
  const settings = await promisify(execFile)("ssh", ["-G", alias], { timeout: 5_000 }).catch(() => undefined);
  const host = /^hostname ([\w.-]+)$/m.exec(settings?.stdout ?? "")?.[1]?.toLowerCase() ?? alias;
  // A full name that stands for an address is still the one on the certificate.
  return !alias.includes(".") || kindOfHost(`https://${host.replace(SSH_FRONT, "")}`) ? host : alias;
}
