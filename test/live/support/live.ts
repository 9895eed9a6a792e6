import { mkdtempSync, rmSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter } from "node:path";
import { beforeEach, onTestFinished } from "vitest";
import { writeFiles } from "../../support/scratch.ts";
import { binFolderOf, isWanted, lacksNode, newNodeFolder, VENDORS } from "./vendors.mjs";

/** Puts real CLIs on PATH for a file's tests, which are skipped if they could reach anything but loopback. */
export function useVendors(...vendors) {
  const addresses = Object.values(networkInterfaces()).flat();
  const offline = addresses.every((address) => address.internal);
  const node = vendors.some((vendor) => VENDORS[vendor].newNode) ? [newNodeFolder] : [];
  if (offline) process.env.PATH = [...vendors.map(binFolderOf), ...node, process.env.PATH].join(delimiter);
  beforeEach(({ skip }) => {
    skip(!offline, "real CLIs run only with no network: use `npm run test:live`");
    for (const vendor of vendors) {
      if (!isWanted(vendor)) skip(`${vendor} runs only with ${VENDORS[vendor].onlyWith}=1`);
      if (lacksNode(vendor)) skip(`${vendor} needs Node 24.16, or micromamba to install it`);
    }
  });
}

/** Like `scratch`, but outside /tmp: Codex's sandbox does not start with its home there, and lets anything write there. */
export function scratchHome(files = {}) {
  const dir = mkdtempSync("/var/tmp/smithers-test-");
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  writeFiles(dir, files);
  return dir;
}
