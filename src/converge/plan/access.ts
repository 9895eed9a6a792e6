// What a plan opens to its workspaces, beyond the commit's own files.
import { existsSync } from "node:fs";
import { basename, isAbsolute, relative, resolve } from "node:path";
import { askGit, git } from "../../git/git.ts";
import { hostProblem, narrowHosts, spellHosts } from "../../sandbox/hosts.ts";
import { urlsIn } from "../../sandbox/registries.ts";
import { sandboxProblem } from "../../sandbox/sandbox.ts";
import { FIRST_OPEN_PORT, parseService } from "../../sandbox/seal.ts";
import { expandHome } from "../../sandbox/secret-paths.ts";
import { invalidInput } from "../../system/errors.ts";
import { isWithin } from "../../system/paths.ts";
import type { ConvergeOptions } from "../options.ts";
import { pathsOutside } from "../workspace/outside.ts";
import type { Plan } from "./schema.ts";

type Access = Required<Pick<Plan, "env" | "copy" | "services" | "writable" | "outside" | "notices">> &
  Pick<Plan, "hosts">;

export async function accessOf(
  root: string,
  cwd: string,
  base: string,
  options: ConvergeOptions,
  outerHosts?: readonly string[],
): Promise<Access> {
  const { env = [], services = [], writable = [] } = options;
  for (const service of services) parseService(service);
  const wrong = options.hosts?.map(hostProblem).find(Boolean);
  if (wrong) throw invalidInput(`hosts has a wrong entry. ${wrong}.`);
  const hosts = narrowHosts(outerHosts, options.hosts);
  const notices = env.flatMap((name) => (name in process.env ? [] : `${name} is to be passed on, but it is not set.`));
  const copy: Access["copy"] = [];
  for (const path of new Set(options.copy?.map((each) => resolve(cwd, expandHome(each))))) {
    if (!existsSync(path))
      throw invalidInput(`There is no ${path} to copy into the workspaces. Create it, or leave it out.`);
    const to = relative(root, isWithin(path, root) ? path : resolve(cwd, basename(path)));
    if (to === "" || isWithin(resolve(root, to), resolve(root, ".git"))) {
      throw invalidInput(`${path} cannot be copied into a workspace. Name the ignored files that the checks need.`);
    }
    if (await git(root, ["--literal-pathspecs", "ls-tree", base, "--", to])) {
      notices.push(`${to} is committed, so workspaces get the commit's version. Name only ignored files to copy.`);
    } else copy.push({ from: relative(root, path), to });
  }
  const places = writable.map((path) => (isAbsolute(expandHome(path)) ? path : resolve(cwd, path)));
  const registries = await localRegistries(root, base);
  return {
    env: [...env],
    copy,
    services: [...new Set([...services, ...registries])],
    hosts: hosts && (await hostsOf(root, base, hosts)),
    writable: places,
    outside: await pathsOutside(root, base),
    notices,
  };
}

const SETTINGS = [".npmrc", ".yarnrc*", ".cargo/config.toml"];
const NAMES_REGISTRIES = [...SETTINGS, "package-lock.json", "pnpm-lock.yaml", "*.lock"];

/** With the registries that the base's own settings choose. */
async function hostsOf(root: string, base: string, hosts: readonly string[]): Promise<string[]> {
  const problem = sandboxProblem();
  if (problem)
    throw invalidInput(`Only a sandbox can enforce hosts, and there is none: ${problem} Or leave hosts out.`);
  const files = [...SETTINGS, "bunfig.toml", "requirements*.txt"].map((name) => `:(glob)**/${name}`);
  const setting = "^[^#;]*(registry(server)?|index(-url)?)[\"' =:]";
  const found = await askGit(root, ["grep", "-hiE", "--no-color", setting, base, "--", ...files]);
  const registries = urlsIn(found ?? "").map(({ host }) => host);
  return spellHosts([...hosts, ...registries.filter((host) => !hostProblem(host))]);
}

/** Those on this machine that the base installs from, such as a mirror. */
async function localRegistries(root: string, base: string): Promise<string[]> {
  const address = String.raw`https?://(localhost|127\.0\.0\.1):[0-9]{4,5}`;
  const files = NAMES_REGISTRIES.map((name) => `:(glob)**/${name}`);
  const found = await askGit(root, ["grep", "-hoE", "--no-color", address, base, "--", ...files]);
  return [...(found ?? "").matchAll(/:\/\/(.+:(\d+))$/gm)].flatMap(([, service = "", port]) =>
    Number(port) >= FIRST_OPEN_PORT && Number(port) < 65_536 ? service : [],
  );
}
