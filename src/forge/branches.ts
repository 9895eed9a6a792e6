// Fetching and pushing with the token, which git gets in its environment and for the repository's address alone.
import { askGit, type GitResult, NO_HOOKS, tryGit, withSettings } from "../git/git.ts";
import { faultPoint } from "../system/fault-points.ts";
import { redact } from "../system/secrets.ts";
import { refused, unavailable } from "./failure.ts";
import type { Forge, ForgeOptions, PushOutcome } from "./forge.ts";
import type { Transport } from "./http/transport.ts";
import { basicLogin } from "./token.ts";
import { turnsOn } from "./turns.ts";

/** Keeps what was fetched last, so that the next fetch brings only what is new. */
const FETCHED = "refs/smithers-fetched";
const HEADS = "refs/heads/";
const DENIED = /returned error: 40[134]|could not read Username|Authentication failed|repository '.*' not found/i;
const UNTRUSTED = /certificate (verification failed|problem)/i;

const SETTINGS = {
  // Git would send the header on to wherever a redirect leads.
  "http.followRedirects": "false",
  "http.lowSpeedLimit": "1",
  "http.lowSpeedTime": "120",
  // Each of these is a program that would inherit the token.
  "credential.helper": "",
  "core.askPass": "",
  "push.gpgSign": "false",
};

/** `url` is the repository's address for git over HTTP. */
export function branchesOf(
  url: string,
  transport: Transport,
  options: ForgeOptions,
): Pick<Forge, "branches" | "fetch" | "push" | "inTurn"> {
  const { token } = transport;
  const { cwd, signal } = options;
  let lastFetched: string | undefined;

  function run(args: string[]): Promise<GitResult> {
    const header = `http.${url}.extraHeader`;
    // An empty value drops the headers that are set already, as a CI job's checkout does with its own token.
    const cleared = withSettings(process.env, { ...SETTINGS, [header]: "", [`http.${url}.followRedirects`]: "false" });
    const signedIn = withSettings(cleared, { [header]: `Authorization: Basic ${basicLogin(token)}` });
    const env = { ...cleared, ...signedIn, GIT_ASKPASS: "", SSH_ASKPASS: "", GIT_TRACE_REDACT: "1" };
    return tryGit(cwd, [...NO_HOOKS, ...args], { env, abortSignal: signal });
  }

  function failure(verb: string, { stderr }: GitResult): Error {
    const message = `git could not ${verb} ${url}:\n${redact(stderr)}`;
    if (UNTRUSTED.test(stderr))
      return refused(`${message}\nIf it has an authority of its own, set GIT_SSL_CAINFO to that file.`);
    return DENIED.test(stderr) ? refused(`${message}\nCheck ${token.source}. ${token.needs}`) : unavailable(message);
  }

  async function tipsOf(pattern: string): Promise<Map<string, string>> {
    const listed = await run(["ls-remote", url, pattern]);
    if (!listed.ok) throw failure("read", listed);
    const refs = [...listed.stdout.toString().matchAll(/^(\w+)\t(.+)$/gm)];
    return new Map(refs.map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  const tipOf = async (ref: string) => (await tipsOf(ref)).get(ref);
  /** For a read, which does no harm if it is repeated. */
  const withRetries = <T>(read: () => Promise<T>) => transport.once(async () => undefined, read);

  async function fetch(branch: string): Promise<string | undefined> {
    const tip = await tipOf(HEADS + branch);
    if (!tip || tip === lastFetched) return tip;
    // By its id, so that two fetches at once have no ref to quarrel over, and none of the user's refs moves.
    const quiet = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
    const fetched = await run(["fetch", ...quiet, url, tip]);
    if (!fetched.ok) throw failure("fetch from", fetched);
    await tryGit(cwd, [...NO_HOOKS, "update-ref", FETCHED, tip]);
    lastFetched = tip;
    return tip;
  }

  async function send(ref: string, expected: string, commit: string): Promise<PushOutcome> {
    // With hooks off, nothing else would upload these.
    const attributes = ["grep", "-l", "filter=lfs", commit, "--", ":(top,glob)**/.gitattributes"];
    if (commit && (await askGit(cwd, attributes))) {
      const uploaded = await run(["lfs", "push", url, commit]);
      if (!uploaded.ok) return { kind: "refused", reason: `git lfs push failed: ${redact(uploaded.stderr)}` };
    }
    const flags = [
      "--porcelain",
      "--no-follow-tags",
      "--recurse-submodules=no",
      `--force-with-lease=${ref}:${expected}`,
    ];
    faultPoint("before", "forge-write");
    const pushed = await run(["push", ...flags, url, `${commit}:${ref}`]);
    faultPoint("after", "forge-write");
    if (pushed.ok) return { kind: "pushed" };
    const rejection = /^!\t.*\t\[(?:remote )?rejected\] \((.*)\)$/m.exec(pushed.stdout.toString())?.[1];
    if (rejection === undefined) throw failure("push to", pushed);
    const said = pushed.stderr.match(/(?<=^remote: ).*\S/gm) ?? [];
    return (await look(ref, expected, commit)) ?? { kind: "refused", reason: redact([rejection, ...said].join("\n")) };
  }

  async function look(ref: string, expected: string, commit: string): Promise<PushOutcome | undefined> {
    const tip = (await withRetries(() => tipOf(ref))) ?? "";
    if (tip === commit) return { kind: "pushed" };
    return tip === expected ? undefined : { kind: "moved" };
  }

  const move = (ref: string, expected: string, commit: string) =>
    transport.once(
      () => look(ref, expected, commit),
      () => send(ref, expected, commit),
    );

  return {
    async branches(prefix) {
      const tips = await withRetries(() => tipsOf(`${HEADS}${prefix}*`));
      return [...tips.keys()].map((ref) => ref.slice(HEADS.length));
    },
    fetch: (branch) => withRetries(() => fetch(branch)),
    push: (commit, branch, expected = "") => move(HEADS + branch, expected, commit),
    inTurn: turnsOn({ move, tipOf: (ref) => withRetries(() => tipOf(ref)) }, options),
  };
}
