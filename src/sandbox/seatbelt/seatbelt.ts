// The sandbox on macOS. It can only allow and deny, so each command is told where its own things are.

import { randomBytes } from "node:crypto";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Environment } from "../../system/child-process.ts";
import { realPath } from "../../system/paths.ts";
import type { Backend, Enclosure, Probe } from "../backend.ts";
import { PATH_COPY } from "../mixed-files.ts";
import type { SandboxPlan } from "../plan.ts";
import type { Rule } from "../rules.ts";
import { temporaryVariables } from "../secret-paths.ts";
import { showingGitSettings } from "./git-settings.ts";
import { libraryRules, makeHome } from "./home.ts";
import { profileFlags } from "./profile.ts";
import { startReaper } from "./reaper.ts";
import { selfTest } from "./self-test.ts";
import { openProxy } from "./shared-loopback.ts";

/** Apple's ignores `TMPDIR` unless it is given a path, and `rm -rf "$dir/"*` after one that failed does harm. */
const MKTEMP = `#!/bin/sh
flags= name=tmp
while getopts :dqut: flag; do
  case $flag in t) name=$OPTARG ;; [dqu]) flags="$flags -$flag" ;; *) exec /usr/bin/mktemp "$@" ;; esac
done
[ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "$TMPDIR/$name.XXXXXXXXXX"
`;

/** By its whole path, since `PATH` may start with a folder that an agent can write to. */
export function probeSeatbelt(program = "/usr/bin/sandbox-exec"): Probe {
  const failure = selfTest(program);
  if (failure) {
    const fix = "It does not start inside another sandbox. If Smithers is in none, use a Linux machine or VM.";
    return { problem: `Seatbelt failed its self-test (${failure}). ${fix}` };
  }
  return { backend: seatbelt(program) };
}

export function seatbelt(program: string): Backend {
  return {
    remapsPaths: false,
    hasPrivateLoopback: false,
    endsDescendants: false,
    canMount: () => false,
    enclose: (plan) => enclose(program, plan),
  };
}

async function enclose(program: string, plan: SandboxPlan): Promise<Enclosure> {
  const { folder, scratch, network } = plan;
  const [home, bin] = [join(folder, "home"), join(folder, "bin")];
  // A socket's path may be 103 bytes long, and the scratch folder's nearly is.
  const temporary = join(realpathSync("/tmp"), `smithers-${randomBytes(6).toString("hex")}`);
  const own = [folder, temporary].map((path): Rule => ({ path, access: "read" }));
  const rules = [...libraryRules(), ...showingGitSettings(plan.rules, plan.gitSettings), ...own];
  const substitutes = makeHome(home, { ...plan, rules });
  mkdirSync(bin);
  writeFileSync(join(bin, "mktemp"), MKTEMP, { mode: 0o755 });
  const keychains = plan.keychain ? join(realPath(homedir()), "Library/Keychains") : undefined;

  // With no `hosts`, a proxy would keep a command from nothing that it cannot reach by the shared loopback.
  const proxy = typeof network === "object" && network.hosts ? await openProxy(folder, network) : undefined;
  const reach = network === "none" ? network : proxy ? "loopback" : "all";
  symlinkSync(scratch, temporary);
  const reaper = startReaper(temporary);
  return {
    wrap({ command, args, env: given }) {
      const placed = Object.entries(given).map(([name, value]) => [name, substitutes.get(value ?? "") ?? value]);
      const env = {
        ...Object.fromEntries(placed),
        ...variablesFor(given, { home, bin, temporary }),
        ...reaper.variables,
      };
      const { variables, closedPorts } = proxy?.serve(env) ?? {};
      return {
        command: program,
        args: [
          ...profileFlags({ rules: [...rules, ...plan.added], network: reach, closedPorts, keychains }),
          command,
          ...args,
        ],
        env: { ...env, ...variables },
        watch: reaper.watch,
      };
    },
    async close() {
      proxy?.close();
      await reaper.close();
    },
  };
}

function variablesFor(
  given: Environment,
  { home, bin, temporary }: Record<"home" | "bin" | "temporary", string>,
): Environment {
  const isUsers = given.HOME === homedir();
  const path = [bin, given.PATH ?? "/usr/bin:/bin"].join(delimiter);
  // Java asks the system for both folders, and Seatbelt does not know its sockets of both families as the loopback.
  const java = [`-Djava.io.tmpdir=${temporary}`, isUsers && `-Duser.home=${home}`, "-Djava.net.preferIPv4Stack=true"];
  return {
    // What is installed there is named in the workspace, which outlasts this home.
    ...(isUsers && { HOME: home, XDG_DATA_HOME: given.XDG_DATA_HOME || join(homedir(), ".local/share") }),
    PATH: path,
    [PATH_COPY]: path,
    TMPDIR: temporary,
    JAVA_TOOL_OPTIONS: [given.JAVA_TOOL_OPTIONS, ...java].filter(Boolean).join(" "),
    // These do not follow `TMPDIR`: zsh, the launcher of Xcode's git and compilers, Clang and some harnesses.
    TMPPREFIX: join(temporary, "zsh"),
    xcrun_db: join(temporary, "xcrun_db"),
    CLANG_MODULE_CACHE_PATH: join(temporary, "clang"),
    ...Object.fromEntries([...temporaryVariables].map((name) => [name, temporary])),
  };
}
