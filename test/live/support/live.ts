import { mkdtempSync, rmSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter } from "node:path";
import { beforeEach, onTestFinished } from "vitest";
import { writeFiles } from "../../support/scratch.ts";
import { binFolderOf } from "./vendors.mjs";

/** Puts real CLIs on PATH for a file's tests, which are skipped if they could reach anything but loopback. */
export function useVendors(...vendors) {
  const addresses = Object.values(networkInterfaces()).flat();
  const offline = addresses.every((address) => address.internal);
  if (offline) process.env.PATH = [...vendors.map(binFolderOf), process.env.PATH].join(delimiter);
  beforeEach(({ skip }) => skip(!offline, "real CLIs run only with no network: use `npm run test:live`"));
}

/** Like `scratch`, but outside /tmp: Codex's sandbox does not start with its home there, and lets anything write there. */
export function scratchHome(files = {}) {
  const dir = mkdtempSync("/var/tmp/smithers-test-");
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  writeFiles(dir, files);
  return dir;
}
