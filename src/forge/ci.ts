import { stripVTControlCharacters } from "node:util";
import { endOf } from "../system/clip.ts";
import { redact } from "../system/secrets.ts";
import type { Checks } from "./adapter.ts";
import type { Ci, Job } from "./forge.ts";
import { withoutInvisible } from "./text/hidden.ts";

const LONGEST_LOG = 20_000;

export function stateOf({ jobs, required }: Checks): Ci["state"] {
  const has = (state: Job["state"]) => jobs.some((job) => job.state === state);
  if (has("failed")) return "red";
  if (has("running")) return "running";
  if (has("stuck")) return "stuck";
  if (!has("passed")) return "none";
  return required.every((name) => jobs.some((job) => job.name === name)) ? "green" : "running";
}

/** Its end, as a terminal would have left it. */
export function readableLog(log: string): string {
  const lines = stripVTControlCharacters(endOf(log, 10 * LONGEST_LOG)).split(/\r?\n/);
  const shown = lines.map((line) =>
    line.slice(line.trimEnd().lastIndexOf("\r") + 1).replace(/^\uFEFF?\d{4}-[\d-]+T[\d:.]+Z /, ""),
  );
  return endOf(redact(withoutInvisible(shown.join("\n"))).trim(), LONGEST_LOG);
}
