// One line of a diff, and the note that says why it is marked.
import type { DiffLine, DiffMark } from "../../../operations/api-types.ts";
import { visible } from "../../../system/visible.ts";
import { formatCount } from "../../wording.ts";
import { WithCode } from "../with-code.tsx";
import { LONGEST_LINE } from "./highlight.ts";
import type { Token } from "./tokens.ts";

const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "−" };
const MARKS: Record<DiffMark["kind"], { sign: string; name: string }> = {
  untested: { sign: "?", name: "Untested" },
  flagged: { sign: "!", name: "Flagged" },
};

interface Props {
  line: DiffLine;
  tokens?: Token[];
  /** Makes its numbers a button. Only one of a file's is a stop for Tab, and the arrow keys reach the rest. */
  comment?: { label: string; isStop: boolean; onClick(): void };
}

export function Line({ line: { kind, text, before, after, marks = [] }, tokens, comment }: Props) {
  const mark = (marks.find(({ kind }) => kind === "flagged") ?? marks[0])?.kind;
  const numbers = (
    <>
      <span data-number={before} />
      <span data-number={after} />
    </>
  );
  return (
    <div class={mark ? `line ${kind} ${mark}` : `line ${kind}`}>
      {comment ? (
        <button
          type="button"
          class="numbers"
          aria-label={comment.label}
          tabIndex={comment.isStop ? 0 : -1}
          onClick={comment.onClick}
        >
          {numbers}
        </button>
      ) : (
        <span class="numbers">{numbers}</span>
      )}
      <span class="sign">{SIGNS[kind]}</span>
      <code>
        {tokens?.map(([run, name]) => (name ? <span class={name}>{visible(run)}</span> : visible(run))) ??
          visible(text.slice(0, LONGEST_LINE))}
        {text.length > LONGEST_LINE && <i> … {formatCount(text.length - LONGEST_LINE)} more characters</i>}
      </code>
      {mark && (
        <span class="line-mark" role="img" aria-label={MARKS[mark].name}>
          {MARKS[mark].sign}
        </span>
      )}
    </div>
  );
}

export function MarkNote({ kind, line, endLine, reason }: DiffMark) {
  return (
    <div class={`mark-note ${kind}`} role="note">
      <span class="line-mark" aria-hidden="true">
        {MARKS[kind].sign}
      </span>
      <div>
        <strong>
          {MARKS[kind].name}, {endLine > line ? `lines ${line} to ${endLine}` : `line ${line}`}
        </strong>
        <WithCode>{reason}</WithCode>
      </div>
    </div>
  );
}
