// Verdicts and findings, each with the words that it rests on.
import type { ComponentChildren } from "preact";
import type { RoundResult, Verdict } from "../../../converge/report/result.ts";
import type { Citation, Finding } from "../../../converge/review/contract.ts";
import { counted } from "../../../system/wording.ts";
import { Markdown } from "../../parts/markdown.tsx";
import { Mark } from "../../parts/state.tsx";
import { Fold, Text } from "../../parts/text.tsx";
import { dotted, plain, type State } from "../../wording.ts";
import { WithCode } from "../with-code.tsx";

function Marked({ state, silent, children }: { state: State; silent?: boolean; children: ComponentChildren }) {
  return (
    <div class="ruling">
      <Mark state={state} silent={silent} />
      <div class="stack">{children}</div>
    </div>
  );
}

export function Ruling({ verdict, kind, text, reason, by, citations }: Verdict) {
  return (
    <Marked state={verdict}>
      <strong class={kind === "check" ? "clamped mono" : "clamped"}>{plain(text)}</strong>
      {by === "reviewer" ? <Markdown text={reason} /> : <WithCode>{reason}</WithCode>}
      <Quotes citations={citations} />
    </Marked>
  );
}

export function FindingRuling({ id, title, severity, status, path, reason, citations }: Finding) {
  return (
    <Marked state={status === "resolved" ? "pass" : severity === "serious" ? "fail" : "not-judged"} silent>
      <p>
        <strong>{plain(title)}</strong>{" "}
        <span class="muted small">{plain(dotted(`${severity} finding ${id}`, status, path))}</span>
      </p>
      <Markdown text={reason} />
      <Quotes citations={citations} />
    </Marked>
  );
}

export function EditRuling({ path, reason, ruling }: NonNullable<RoundResult["guardedEdits"]>[number]) {
  return (
    <Marked state={!ruling ? "not-judged" : ruling.approved ? "pass" : "fail"}>
      <strong>
        The edit to <code>{plain(path)}</code>{" "}
        {!ruling ? "needs approval" : ruling.approved ? "is approved" : "is refused"}
      </strong>
      <WithCode muted>{reason}</WithCode>
      {ruling && <Markdown text={ruling.reason} />}
    </Marked>
  );
}

function Quotes({ citations = [] }: { citations?: Citation[] }) {
  if (citations.length === 0) return null;
  const missing = citations.filter(({ verified }) => !verified).length;
  const summary = dotted(counted(citations.length, "quote"), missing > 0 ? `${missing} not found` : "verified");
  return (
    <Fold summary={<span class="muted small">{summary}</span>}>
      {citations.map(({ source, quote, verified }) => (
        <figure>
          <Text code>{quote}</Text>
          <figcaption class="muted small">{plain(dotted(source, !verified && "not found there"))}</figcaption>
        </figure>
      ))}
    </Fold>
  );
}
