// What a forge has said before, on disk so that a watcher run from cron has it too. To lose it costs only requests.
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orUndefined } from "../../system/errors.ts";
import { homeFolder } from "../../system/home.ts";
import { fingerprint, withoutKeys } from "../../system/secrets.ts";

const UNUSED_MS = 14 * 24 * 3_600_000;

export class Cache {
  constructor(private readonly origin: string) {}

  read(key: string): unknown {
    return orUndefined(() => {
      const file = this.#fileOf(key);
      utimesSync(file, new Date(), new Date());
      return JSON.parse(readFileSync(file, "utf8"));
    });
  }

  write(key: string, value: unknown): void {
    orUndefined(() => {
      // Several processes may write one entry at once.
      const draft = this.#fileOf(randomUUID());
      writeFileSync(draft, JSON.stringify(withoutKeys(value)), { mode: 0o600 });
      renameSync(draft, this.#fileOf(key));
    });
  }

  prune(): void {
    for (const name of orUndefined(() => readdirSync(this.#folder())) ?? []) {
      const file = join(this.#folder(), name);
      orUndefined(() => statSync(file).mtimeMs < Date.now() - UNUSED_MS && rmSync(file));
    }
  }

  #folder = () => homeFolder("forge", fingerprint(this.origin));
  #fileOf = (key: string) => join(this.#folder(), fingerprint(key));
}
