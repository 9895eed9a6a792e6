// What the worker says that it did, and where that is not so.
import type { Contradiction, TraceEvidence } from "../../../converge/trace/evidence.ts";
import { counted } from "../../../system/wording.ts";
import { Markdown } from "../../parts/markdown.tsx";
import { Fold, Text } from "../../parts/text.tsx";
import { dotted, plain } from "../../wording.ts";
import { Part } from "./part.tsx";

export function Contradictions({ contradictions }: { contradictions: Contradiction[] }) {
  if (contradictions.length === 0) return null;
  return (
    <Part title="Claims that did not hold">
      {contradictions.map(({ claim, fact }) => (
        <div class="note bad">
          <Text>{claim}</Text>
          <strong>{plain(fact)}</strong>
        </div>
      ))}
    </Part>
  );
}

export function Account({ summary, turns, toolCalls, tests, lint, build, docCitations }: TraceEvidence) {
  return (
    <Part title="The worker's own account, which proves nothing">
      {summary && <Markdown text={summary} />}
      {[...tests, ...lint, ...build].map(({ command, output }) => (
        <Fold summary={<code>{plain(command)}</code>}>
          <Text code>{output || "No output."}</Text>
        </Fold>
      ))}
      <p class="muted small">
        {dotted(
          counted(turns, "turn"),
          counted(toolCalls, "tool call"),
          ...docCitations.map(({ cited, section }) => `cites ${cited}${section ? "" : ", which does not exist"}`),
        )}
      </p>
    </Part>
  );
}
