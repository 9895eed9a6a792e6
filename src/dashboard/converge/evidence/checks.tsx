// The commands that the supervisor ran for itself.
import type { CheckRun, SupervisorEvidence } from "../../../converge/report/result.ts";
import { formatDuration } from "../../../system/duration.ts";
import { listed } from "../../../system/wording.ts";
import { Mark } from "../../parts/state.tsx";
import { Fold, Text } from "../../parts/text.tsx";
import { dotted, plain } from "../../wording.ts";
import { CHANGES } from "./change.tsx";
import { Part } from "./part.tsx";

type Check = CheckRun & Partial<Pick<SupervisorEvidence["checks"][number], "onBase">>;

export function Checks({ title, checks, open }: { title: string; checks: Check[]; open?: boolean }) {
  if (checks.length === 0) return null;
  return (
    <Part title={title}>
      {checks.map((check) => (
        <CheckFold key={check.command} check={check} open={open} />
      ))}
    </Part>
  );
}

function CheckFold({ check, open }: { check: Check; open?: boolean }) {
  const { command, ok, ending, durationMs, output, report, onBase, rewrote, setupFailed, sandboxed } = check;
  const summary = (
    <>
      <Mark state={ok ? "pass" : "fail"} />
      <code>{plain(command)}</code>
      {report && <span class="muted small">{`${report.passed} passed, ${report.failed} failed`}</span>}
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      <p class="muted small">
        {dotted(
          `${setupFailed ? "Its set-up" : "It"} ${ending}`,
          formatDuration(durationMs),
          !sandboxed && "not sandboxed",
          onBase && `on the base it ${onBase.ending}`,
          rewrote.length > 0 && `it rewrote ${listed(rewrote)}`,
        )}
      </p>
      <Text code>{output || "No output."}</Text>
    </Fold>
  );
}

export function TestTampering({ goalposts }: SupervisorEvidence) {
  if (!goalposts) return null;
  return (
    <Part title="With the edits to tests and runners undone">
      <p>
        {listed(
          goalposts.moved.map(({ path, kind }) => `${path} (${CHANGES[kind]})`),
          10,
        )}
      </p>
      {goalposts.checks.map((check) => (
        <CheckFold check={check} />
      ))}
    </Part>
  );
}

export function NewTests({ newTests }: SupervisorEvidence) {
  if (!newTests) return null;
  return (
    <Part
      title={
        newTests.failWithoutChange
          ? "Without the change, its tests fail, as they should"
          : "The change's tests, run on the base"
      }
    >
      <p>{listed(newTests.files, 10)}</p>
      {newTests.checks.map((check) => (
        <CheckFold check={check} />
      ))}
    </Part>
  );
}
