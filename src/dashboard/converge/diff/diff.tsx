// The change that a round or a candidate made to its base, by file.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { RoundResult } from "../../../converge/report/result.ts";
import type { DiffFile, DiffResult } from "../../../operations/api-types.ts";
import { visible } from "../../../system/visible.ts";
import { counted } from "../../../system/wording.ts";
import { useRead } from "../../data/live.ts";
import { Empty, Fold, Loaded, More, Some } from "../../parts/text.tsx";
import { dotted, formatCount, shortHash } from "../../wording.ts";
import type { OfIssue } from "../issue-page.tsx";

import { FIRST_LINES, Lines, type Source } from "./lines.tsx";

const FIRST_FILES = 50;
/** Once so many lines are open, further files start folded. */
const OPEN_LINES = 1_500;

interface Props extends OfIssue {
  of: Pick<RoundResult, "commit" | "evidence">;
  takesComments?: boolean;
  /** Told which commit's diff is on the screen. */
  onDrawn?(commit: string | undefined): void;
}

type FileProps = Source & Pick<Props, "of"> & { file: DiffFile };

function useDiff({ runId, issue, of }: Pick<Props, "runId" | "issue" | "of">, path?: string) {
  const query = { runId, issue: issue.id, commit: of.commit, path, omit: "text" };
  // What no test needs is found after the checks.
  return useRead("/runs/:runId/diff", query, of.evidence.supervisor?.probes !== undefined);
}

export function Diff({ onDrawn, ...props }: Props) {
  const answer = useDiff(props);
  const commit = answer.data?.commit;
  useLayoutEffect(() => {
    onDrawn?.(commit);
    return () => onDrawn?.(undefined);
  }, [commit]);
  return <Loaded from={answer}>{(diff) => <Files diff={diff} {...props} />}</Loaded>;
}

function Files({ diff, ...props }: Omit<Props, "onDrawn"> & { diff: DiffResult }) {
  const { commit, base, files } = diff;
  const cut = diff.cut || files.some((file) => file.cut);
  const opening = useMemo(() => {
    let lines = 0;
    return files.map((file) => {
      const open = lines < OPEN_LINES;
      lines += Math.min(file.lines.length, FIRST_LINES);
      return { file, open };
    });
  }, [files]);
  if (files.length === 0 && !cut) return <Empty title="It changes nothing" />;
  return (
    <>
      <p class="muted small diff-totals">
        <span>
          {counted(files.length, "file")} · <code>{shortHash(commit)}</code> on <code>{shortHash(base)}</code>
        </span>
        <Counts {...diff} />
      </p>
      {cut && <p class="note waiting">Not all of this diff is shown. Each file that is cut says so.</p>}
      <Some of={opening} first={FIRST_FILES}>
        {({ file, open }) => <File key={file.path} {...props} commit={commit} file={file} open={open} />}
      </Some>
    </>
  );
}

function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      <span class="good">+{formatCount(added)}</span> <span class="bad">−{formatCount(removed)}</span>
    </span>
  );
}

function File({ open, ...props }: FileProps & { open: boolean }) {
  const { path, oldPath, status, binary, marks, cut } = props.file;
  const [wantsAll, setWantsAll] = useState(false);
  const name = path.lastIndexOf("/") + 1;
  const count = (kind: string) => marks.filter((mark) => mark.kind === kind).length;
  const facts = dotted(
    oldPath === undefined ? status !== "modified" && status : `renamed from ${visible(oldPath)}`,
    binary && "binary",
    cut && !wantsAll && "cut",
    ...["untested", "flagged"].map((kind) => count(kind) > 0 && `${count(kind)} ${kind}`),
  );
  const summary = (
    <>
      <div class="path">
        <code>
          <span class="muted">{visible(path.slice(0, name))}</span>
          <strong>{visible(path.slice(name))}</strong>
        </code>{" "}
        <span class="muted small">{facts}</span>
      </div>
      <Counts {...props.file} />
    </>
  );
  return (
    <div class="card diff">
      <Fold summary={summary} open={open}>
        {wantsAll ? <WholeFile {...props} /> : <Lines {...props} />}
        {cut && !wantsAll && (
          <p class="cut">
            {cut} <More onClick={() => setWantsAll(true)}>Load this file</More>
          </p>
        )}
      </Fold>
    </div>
  );
}

function WholeFile(props: FileProps) {
  return (
    <Loaded from={useDiff(props, props.file.path)}>
      {({ files: [file = props.file] }) => (
        <>
          <Lines {...props} file={file} />
          {file.cut && <p class="cut">{file.cut}</p>}
        </>
      )}
    </Loaded>
  );
}
