// What to do about checks that fail with the change and without it. No I/O.
import type { CheckedRound, CheckRun } from "../records.ts";
import type { Round } from "../round.ts";
import { knownFailuresIn } from "./describe.ts";

/** How Python and Node name a package that is not installed. A path is the project's own file. */
const NOT_INSTALLED =
  /(?:No module named|No package metadata was found for|Cannot find (?:module|package)) '?(@?\w[\w./-]{0,100})/g;

const missingIn = ({ output }: CheckRun) => [...output.matchAll(NOT_INSTALLED)].map(([, name]) => name);

/** Sentences to follow the reason why an issue has stopped, each after a space. */
export function adviceOn({ plan, baseline }: Round, { evidence }: CheckedRound): string {
  const failing = evidence.checks.filter(({ ok }) => !ok);
  const old = failing.flatMap((run) => {
    const before = baseline.find(({ command, ok }) => command === run.command && !ok);
    return before ? { run, before } : [];
  });
  if (old.length === 0 || old.length < failing.length || evidence.filesChanged.length === 0) return "";
  const [missing] = old.flatMap(({ run, before }) => missingIn(run).filter((name) => missingIn(before).includes(name)));
  if (missing)
    return ` It fails on the base too, and both lack ${missing}. If that is a package, give a --setup that installs it.`;
  if (old.every(({ run, before }) => knownFailuresIn(run, before)))
    return " Each failing test also fails on the base. If they are not this issue's to fix, give --known-failures.";
  // A worker is there to mend what fails on the base.
  if (!plan.verifies) return "";
  return " It fails on the base too, so the change may not be the cause. If the command is wrong or lacks something, give --check or --setup.";
}
