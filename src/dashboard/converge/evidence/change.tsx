// What the supervisor found in the change itself.
import type { SupervisorEvidence } from "../../../converge/report/result.ts";
import { describePlace, describeProbes, describeUntested } from "../../../converge/report/untested.ts";
import { describeWithheld } from "../../../converge/report/withheld.ts";
import type { FileChange } from "../../../converge/trace/evidence.ts";
import { counted } from "../../../system/wording.ts";
import { Mark } from "../../parts/state.tsx";
import { Some, Text } from "../../parts/text.tsx";
import { plain } from "../../wording.ts";
import { WithCode } from "../with-code.tsx";
import { Part } from "./part.tsx";

export const CHANGES: Record<FileChange["kind"], string> = { add: "added", update: "changed", delete: "deleted" };

export function Untested({ untested = [], probes }: SupervisorEvidence) {
  const search = describeProbes({ untested, probes });
  if (!search) return null;
  return (
    <Part title="What no test needs">
      <Some of={untested} first={10}>
        {(part) => <WithCode>{describeUntested(part)}</WithCode>}
      </Some>
      <WithCode muted>{search}</WithCode>
    </Part>
  );
}

export function Flags({ flags = [] }: SupervisorEvidence) {
  if (flags.length === 0) return null;
  return (
    <Part title="Lines that may pass the checks without doing the job">
      <Some of={flags} first={10}>
        {({ path, line, text, reason }) => (
          <figure>
            <WithCode>{`\`${describePlace({ path, line, endLine: line })}\`: ${reason}`}</WithCode>
            <Text code>{text}</Text>
          </figure>
        )}
      </Some>
    </Part>
  );
}

export function Withheld({ withheld }: SupervisorEvidence) {
  if (!withheld) return null;
  return (
    <Part title="Tests that the worker did not see">
      {withheld.problem && <Text>{withheld.problem}</Text>}
      {withheld.tests.map((test) => (
        <div class="ruling">
          <Mark state={test.status === "passed" ? "pass" : test.status === "failed" ? "fail" : "not-judged"} silent />
          <div class="stack">
            <WithCode>{describeWithheld({ tests: [test] }, (path) => `\`${path}\``).join("")}</WithCode>
            {test.output && <Text code>{test.output}</Text>}
          </div>
        </div>
      ))}
    </Part>
  );
}

export function Files({ filesChanged }: SupervisorEvidence) {
  return (
    <Part title={`${counted(filesChanged.length, "file")} changed`}>
      <div>
        <Some of={filesChanged} first={10}>
          {({ path, kind }) => (
            <p>
              <span class="mono">{plain(path)}</span> <span class="muted small">{CHANGES[kind]}</span>
            </p>
          )}
        </Some>
      </div>
    </Part>
  );
}
