// The lines of one file, with the notes on its marks and the comments that are being written on it.
import { useMemo, useRef, useState } from "preact/hooks";
import type { DiffFile, DiffLine, DiffMark } from "../../../operations/api-types.ts";
import { More } from "../../parts/text.tsx";
import { formatCount } from "../../wording.ts";
import { keyOf, LineComment, nameOf, type Place, useComments } from "../comments.tsx";
import type { OfIssue } from "../issue-page.tsx";
import { useTokens } from "./highlight.ts";
import { Line, MarkNote } from "./line.tsx";

export const FIRST_LINES = 500;
const MORE_LINES = 2_000;
const LONGEST_QUOTE = 300;

export interface Source extends OfIssue {
  commit: string;
  takesComments?: boolean;
}

export function Lines({ runId, issue, commit, takesComments, file }: Source & { file: DiffFile }) {
  const [shown, setShown] = useState(FIRST_LINES);
  const [editing, setEditing] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const { comments, write } = useComments({ runId, issue });
  const lines = useMemo(() => file.lines.slice(0, shown), [file, shown]);
  const tokens = useTokens(file.path, lines);
  const notes = useMemo(() => notesOf(file), [file]);
  // Made once, so that a key typed in a comment draws no line again.
  const rows = useMemo(() => {
    const first = lines.find((line) => (line.after ?? line.before) !== undefined);
    return lines.map((line, at) => {
      const place = takesComments ? placeOf(line, commit, file.path) : undefined;
      const key = place && keyOf(place);
      const comment = place && {
        label: `Comment on ${nameOf(place)}`,
        isStop: line === first,
        onClick: () => setEditing(key),
      };
      const marks = notes.get(line)?.map((mark, n) => <MarkNote key={`${at}.${n}`} {...mark} />) ?? [];
      return {
        place,
        key,
        drawn: [<Line key={at} line={line} tokens={tokens?.get(line)} comment={comment} />, ...marks],
      };
    });
  }, [lines, tokens, takesComments]);
  const texts = new Map(comments.map((comment) => [keyOf(comment), comment.text]));
  const close = (place: Place) => {
    setEditing(undefined);
    buttonsIn(box.current)
      .find(({ ariaLabel }) => ariaLabel === `Comment on ${nameOf(place)}`)
      ?.focus();
  };
  const left = file.lines.length - shown;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys come from the buttons in it
    <div class="lines" ref={box} onKeyDown={(event) => moveFocus(event, event.currentTarget)}>
      {notes.get(undefined)?.map((mark) => (
        <MarkNote {...mark} />
      ))}
      {rows.flatMap(({ place, key = "", drawn }) =>
        place && (key === editing || texts.has(key))
          ? [
              ...drawn,
              <LineComment
                key={key}
                place={place}
                text={texts.get(key) ?? ""}
                isOpen={key === editing}
                write={write}
                onOpen={() => setEditing(key)}
                onClose={() => close(place)}
              />,
            ]
          : drawn,
      )}
      {left > 0 && <More onClick={() => setShown(shown + MORE_LINES)}>Show more ({formatCount(left)} lines left)</More>}
    </div>
  );
}

function placeOf({ before, after, text }: DiffLine, commit: string, path: string): Place | undefined {
  const line = after ?? before;
  if (line === undefined) return undefined;
  return { commit, path, line, side: after === undefined ? "old" : "new", quote: text.slice(0, LONGEST_QUOTE) };
}

/** Each mark by the last line that it covers. One that covers no line of the diff is under `undefined`. */
function notesOf({ lines, marks }: DiffFile): Map<DiffLine | undefined, DiffMark[]> {
  const idOf = ({ kind, line, endLine }: DiffMark) => `${kind} ${line} ${endLine}`;
  const last = new Map(lines.flatMap((line) => line.marks?.map((mark) => [idOf(mark), line] as const) ?? []));
  const notes = new Map<DiffLine | undefined, DiffMark[]>();
  for (const mark of marks) {
    const line = last.get(idOf(mark));
    notes.set(line, [...(notes.get(line) ?? []), mark]);
  }
  return notes;
}

const buttonsIn = (box: HTMLElement | null) => [...(box?.querySelectorAll<HTMLElement>("button.numbers") ?? [])];

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: 1e9, Home: -1e9 };

function moveFocus(event: KeyboardEvent, box: HTMLElement): void {
  const step = STEPS[event.key];
  const buttons = step ? buttonsIn(box) : [];
  const at = buttons.findIndex((button) => button.matches(":focus"));
  if (!step || at < 0) return;
  event.preventDefault();
  buttons[Math.max(0, Math.min(at + step, buttons.length - 1))]?.focus();
}
