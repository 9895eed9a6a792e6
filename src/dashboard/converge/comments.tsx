// Comments on lines, from when they are typed until they are sent.
import { useLayoutEffect, useRef } from "preact/hooks";
import { useDraft } from "../data/drafts.ts";
import { Form } from "../parts/actions.tsx";
import { Text } from "../parts/text.tsx";
import type { OfIssue } from "./issue-page.tsx";

export interface Place {
  commit: string;
  path: string;
  line: number;
  /** `old` for a line that the change removes. */
  side: "new" | "old";
  /** The line's code. */
  quote: string;
}

export interface Comment extends Place {
  text: string;
}

const NONE: Comment[] = [];

export const keyOf = ({ commit, path, side, line }: Place) => `${commit}:${side}:${line}:${path}`;
export const nameOf = ({ path, line, side }: Pick<Place, "path" | "line" | "side">) =>
  `${side === "old" ? "removed line" : "line"} ${line} of ${path}`;

export function useComments({ runId, issue }: OfIssue) {
  const [comments, setComments] = useDraft(`comments:${runId}:${issue.id}`, NONE);
  return {
    comments,
    /** A comment with no text is removed. */
    write(place: Place, text: string) {
      const at = comments.findIndex((each) => keyOf(each) === keyOf(place));
      const written = text === "" ? [] : [{ ...place, text }];
      setComments(at < 0 ? [...comments, ...written] : comments.toSpliced(at, 1, ...written));
    },
    clear: () => setComments(NONE),
  };
}

interface Props {
  place: Place;
  text: string;
  isOpen: boolean;
  write(place: Place, text: string): void;
  onOpen(): void;
  onClose(): void;
}

/** Under its line. Each key that is typed is kept, so there is nothing to save. */
export function LineComment({ place, text, isOpen, write, onOpen, onClose }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => field.current?.focus(), [isOpen]);
  const leave = (kept: string) => {
    write(place, kept.trim());
    onClose();
  };
  return (
    <Form class="line-comment stack" onSubmit={() => (isOpen ? leave(text) : onOpen())}>
      {isOpen ? (
        <textarea
          ref={field}
          rows={2}
          aria-label={`Your comment on ${nameOf(place)}`}
          placeholder="What should change here?"
          value={text}
          onInput={(event) => write(place, event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Escape" && leave(text)}
        />
      ) : (
        <Text>{text}</Text>
      )}
      <div class="buttons">
        <span class="muted small">Not sent yet</span>
        <button type="button" class="button" onClick={() => leave("")}>
          Remove
        </button>
        <button type="submit" class="button">
          {isOpen ? "Done" : "Edit"}
        </button>
      </div>
    </Form>
  );
}
