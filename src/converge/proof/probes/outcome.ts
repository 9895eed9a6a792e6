// What a run of a check on broken source shows. No I/O.
import { knownFailuresIn } from "../../checks/describe.ts";
import type { CheckRun } from "../../records.ts";
import { purposesOf } from "../../trace/commands.ts";

/** `inconclusive`: it did not compile, or only a linter, a formatter or a type checker minded. */
export type Outcome = "noticed" | "unnoticed" | "inconclusive";

/** Test runners count a file that does not load as a test that failed. */
const DOES_NOT_COMPILE =
  /\b(Syntax|Indentation|Import|ModuleNotFound|Reference|Name)Error\b|MODULE_NOT_FOUND|Cannot find module|Transform failed|\[(build|setup) failed\]|\berror TS\d|could not compile|COMPILATION ERROR/;

/** `intact` is the same check on the change as it is. */
export function outcomeOf(run: CheckRun, intact: CheckRun | undefined): Outcome {
  if (run.ok || (intact?.knownFailures && knownFailuresIn(run, intact))) return "unnoticed";
  if (run.setupFailed || run.suspect) return "inconclusive";
  // It ran out of time, so it would have looped for ever.
  if (run.exitCode === undefined) return "noticed";
  if (DOES_NOT_COMPILE.test(run.output) && !DOES_NOT_COMPILE.test(intact?.output ?? "")) return "inconclusive";
  if ((run.report?.failed ?? 0) > (intact?.report?.failed ?? 0)) return "noticed";
  const purposes = purposesOf(run.command);
  const runsNoTests = purposes.length > 0 && !purposes.includes("tests");
  return intact?.report || run.errors || runsNoTests ? "inconclusive" : "noticed";
}
