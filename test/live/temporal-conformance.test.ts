import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { beforeAll } from "vitest";
import { conformance } from "../engine/conformance.ts";
import { git, useTemporal } from "./support/temporal.ts";

// Runs continue as new every few turns, so that whatever a test does must survive that too.
const temporal = useTemporal({ "limit.historyCount.suggestContinueAsNew": 40 });
const checkout = temporal.folder();

beforeAll(async () => {
  if (!temporal.installed) return;
  git(checkout, "init", "--quiet");
  git(checkout, "commit", "--quiet", "--allow-empty", "--message=Start");
  await Promise.all([temporal.worker(checkout), temporal.worker(checkout)]);
}, 600_000);

conformance(() => ({ dir: mkdtempSync(join(checkout, "flow-")), temporal: temporal.address }));
