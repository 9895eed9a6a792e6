// Keeps a process on each repository that `smithers watch --detach` has named.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { watchFolders } from "../converge/forge/watched.ts";
import { smithersHome } from "../system/home.ts";
import { ownFile } from "../system/own-file.ts";
import { keptIn } from "../watch/kept.ts";

/** The pause after each process that ended early. The last is repeated: a token may be mended at any time. */
const BACKOFF_MS = [2_000, 10_000, 60_000, 300_000];
const LONG_ENOUGH_MS = 600_000;

interface Kept {
  /** As JSON, to tell when they have changed. */
  options: string;
  child?: ChildProcess;
  failures: number;
  notBefore: number;
}

export class KeptWatchers {
  /** By folder. */
  readonly #all = new Map<string, Kept>();

  constructor(private readonly log: (text: string) => void) {}

  look(): void {
    for (const folder of new Set([...watchFolders(), ...this.#all.keys()])) {
      const options = JSON.stringify(keptIn(folder) ?? null);
      let kept = this.#all.get(folder);
      if (kept?.options !== options) {
        kept?.child?.kill();
        kept = { options, failures: 0, notBefore: 0 };
        this.#all.set(folder, kept);
      }
      if (options !== "null" && !kept.child && Date.now() >= kept.notBefore) this.#start(folder, kept);
    }
  }

  /** Their runs go on. */
  async close(): Promise<void> {
    const children = [...this.#all.values()].flatMap(({ child }) => child ?? []);
    await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  }

  #start(folder: string, kept: Kept): void {
    const startedAt = Date.now();
    // It ends when its stdin does, so a gateway that is killed leaves no watcher behind.
    const child = spawn(process.execPath, [ownFile("cli/main.js"), "watch", "--kept", folder], {
      cwd: folder,
      env: { ...process.env, SMITHERS_HOME: smithersHome() },
      stdio: ["pipe", "ignore", "pipe"],
    });
    kept.child = child;
    createInterface(child.stderr).on("line", this.log);
    child.on("error", (error) => this.log(`A watcher could not be started: ${error.message}`));
    child.on("close", () => {
      kept.failures = Date.now() - startedAt > LONG_ENOUGH_MS ? 0 : Math.min(kept.failures, BACKOFF_MS.length - 1);
      Object.assign(kept, { child: undefined, notBefore: Date.now() + (BACKOFF_MS[kept.failures++] ?? 0) });
    });
  }
}
