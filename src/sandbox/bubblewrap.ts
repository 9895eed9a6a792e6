// The sandbox on Linux: each command gets namespaces of its own.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { findExecutable } from "../system/child-process.ts";
import { readIfThere, realPath } from "../system/paths.ts";
import type { Enclosure, Probe } from "./backend.ts";
import { mountsFor } from "./mounts.ts";
import type { SandboxPlan } from "./plan.ts";
import { planNetwork } from "./private-network.ts";

const ISOLATION = ["--cap-drop", "ALL", "--die-with-parent", "--new-session"];
/** In a user namespace, root cannot pass through another user's private folder, even to mount what lies below it. */
const ALL_BUT_USERS = ["--unshare-ipc", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try"];
const SYSTEM = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/** An agent's `PATH` may be narrow, and may start with a folder that it can write to. */
const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin";

const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
/** The profile lifts the restriction for that one program. Clearing the switch would weaken the whole machine. */
const APPARMOR_REMEDY = [
  "sudo apt-get install bubblewrap apparmor-profiles",
  "sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
  "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
].join(" && ");

/** Installed is not enough: containers and AppArmor often forbid the namespaces that it needs. */
export function probeBubblewrap(
  bwrap = findExecutable("bwrap", `${SYSTEM_PATH}:${process.env.PATH ?? ""}`),
  apparmorSwitch = APPARMOR_SWITCH,
): Probe {
  const isRestricted = () => readIfThere(apparmorSwitch).trim() === "1";
  if (!bwrap) {
    const install = isRestricted() ? APPARMOR_REMEDY : "apt-get install bubblewrap";
    return { problem: `bubblewrap is not installed. Install it, as with \`${install}\`.` };
  }
  const { status, stderr, error } = tryOut(bwrap, ["--unshare-all"]);
  if (status !== 0) {
    const said = error?.message ?? String(stderr).trim().split("\n")[0];
    const remedy = isRestricted()
      ? `AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap with \`${APPARMOR_REMEDY}\`.`
      : "Allow user namespaces on this machine or in this container.";
    return { problem: `bubblewrap cannot start (${said}). ${remedy}` };
  }
  return {
    backend: {
      remapsPaths: true,
      hasPrivateLoopback: true,
      endsDescendants: true,
      canMount: (flags) => tryOut(bwrap, ["--unshare-all", ...flags]).status === 0,
      enclose: async (plan) => enclose(bwrap, plan),
    },
  };
}

function tryOut(bwrap: string, flags: readonly string[]) {
  return spawnSync(bwrap, [...ISOLATION, ...SYSTEM, ...flags, "/bin/sh", "-c", ":"], { env: {} });
}

function enclose(bwrap: string, plan: SandboxPlan): Enclosure {
  const { view, caches } = plan;
  const network = typeof plan.network === "object" ? planNetwork(plan.folder, plan.network) : undefined;
  const isOffline = plan.network !== "shared";
  const namespaces =
    view?.needsRoot && tryOut(bwrap, ALL_BUT_USERS).status === 0
      ? [...ALL_BUT_USERS, ...(isOffline ? ["--unshare-net"] : [])]
      : ["--unshare-all", ...(isOffline ? [] : ["--share-net"])];
  // Test tools such as nyc make a folder in the home, and what passes in a clone has to pass in a sealed workspace.
  const openFolder = view && realPath(homedir());
  return {
    wrap({ command, args, cwd, env }) {
      // To cover a file that has gone, bubblewrap would make one.
      const rules = [...plan.rules, ...plan.added].filter(({ path, isLoose }) => !isLoose || existsSync(path));
      const mounts = mountsFor([...rules, ...(network?.rules ?? [])], plan.listings, openFolder);
      const flags = [...namespaces, ...ISOLATION, ...SYSTEM, ...mounts];
      const layers = caches?.layers();
      const bridge = network?.bridge(env, plan.pathOf(process.execPath));
      const inside = [...(bridge?.prefix ?? []), command, ...args];
      return {
        isSandbox: true,
        command: bwrap,
        args: [...flags, ...(layers?.flags ?? []), "--chdir", view?.inCheckout(cwd) ?? cwd, "--", ...inside],
        env: { ...env, ...bridge?.variables },
        ...(bridge && {
          attach(child) {
            bridge.attach(child);
            child.once("exit", () => layers?.release());
          },
        }),
      };
    },
  };
}
