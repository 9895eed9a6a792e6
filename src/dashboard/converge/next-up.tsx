// The way on from an issue that has been dealt with.
import { useLive } from "../data/live.ts";
import { rowUrl } from "../home/row-url.ts";
import { formatCount, plain } from "../wording.ts";
import type { OfIssue } from "./issue-page.tsx";

export function NextUp({ runId, issue }: OfIssue) {
  const { data } = useLive("/overview");
  if (!data) return null;
  const rows = [...data.needsYou, ...data.ready];
  // What stays on the list, such as an open pull request, must not lead back to the first for ever.
  const at = rows.findIndex((row) => row.runId === runId && row.issue === issue.id);
  const [next, ...rest] = [...rows.slice(at + 1), ...rows.slice(0, Math.max(at, 0))];
  return (
    <a class="part next-up" href={(next && rowUrl(next)) ?? "/"}>
      {next ? (
        <>
          <span class="muted">Next:</span> <strong>{plain(next.title)}</strong>
          {rest.length > 0 && <span class="muted small">and {formatCount(rest.length)} more</span>}
        </>
      ) : (
        <strong>Nothing else needs you</strong>
      )}
      <span class="chevron" />
    </a>
  );
}
