import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The folder that holds everything Smithers keeps for this user. */
export function smithersHome(): string {
  return resolve(process.env.SMITHERS_HOME || join(homedir(), ".smithers"));
}

/** A folder under the home, created so that only this user can enter it. */
export function homeFolder(...segments: string[]): string {
  const path = join(smithersHome(), ...segments);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}
