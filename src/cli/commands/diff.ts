import type { Command } from "commander";
import type { DiffFile, DiffLine, DiffMark } from "../../converge/diff/files.ts";
import type { DiffQuery, DiffResult } from "../../converge/diff/read.ts";
import { perform } from "../../operations/context.ts";
import { getDiff } from "../../operations/diff.ts";
import { visible } from "../../system/visible.ts";
import { counted } from "../../system/wording.ts";
import { addTemporalFlag, type RunFlags, wholeNumber } from "../flags.ts";
import { print } from "../print.ts";
import { type Colour, oneLine, paint } from "../text.ts";

const LOOKS: Record<DiffLine["kind"], [sign: string, colour?: Colour]> = {
  added: ["+", "green"],
  removed: ["-", "red"],
  same: [" "],
  hunk: ["", "cyan"],
  remark: ["", "dim"],
};

export function define(command: Command): void {
  addTemporalFlag(command)
    .argument("<runId>")
    .option("--issue <id>", "one of the run's issues (default: the first)")
    .option("--round <n>", "default: the one that the branch holds", wholeNumber(1))
    .option("--candidate <n>", "one of the first round's candidates", wholeNumber(1))
    .option("--path <file>", "only this file, which is then cut much later")
    .action(async (runId: string, flags: RunFlags & DiffQuery & { issue?: string }) => {
      const { issue, round, candidate, path, temporal } = flags;
      print(flags, await perform(getDiff, { runId, issue, round, candidate, path }, temporal), diffText);
    });
}

function diffText({ issue, round, candidate, commit, base, files, added, removed }: DiffResult): string {
  const which = candidate ? `candidate ${candidate}` : `round ${round}`;
  const size = `${counted(files.length, "file")}, +${added} -${removed}`;
  const head = `${paint("bold", `${issue}, ${which}`)}: commit ${commit.slice(0, 12)} on ${base.slice(0, 12)}, ${size}`;
  return [head, ...files.map(fileText)].join("\n\n");
}

function fileText({ path, oldPath, status, binary, cut, lines, marks }: DiffFile): string {
  const notes = [oldPath ? `renamed from ${oldPath}` : status !== "modified" && status, binary && "binary"].filter(
    Boolean,
  );
  const width = String(lines.reduce((most, { before = 0, after = 0 }) => Math.max(most, before, after), 0)).length;
  const unplaced = new Set(marks);
  const markText = ({ kind, line, endLine, reason }: DiffMark) =>
    paint(
      "yellow",
      `${" ".repeat(width)} ! ${kind}, ${endLine > line ? `lines ${line}-${endLine}` : `line ${line}`}: ${oneLine(reason)}`,
    );
  const body = lines.flatMap(({ kind, text, before, after, marks: own = [] }) => {
    const [sign, colour] = LOOKS[kind];
    const number = paint("dim", String(after ?? before ?? "").padStart(width));
    const ending = marks.filter((mark) => own.length > 0 && mark.endLine === after && unplaced.delete(mark));
    return [`${number} ${paint(colour, sign + visible(text).replace(/\r$/, ""))}`, ...ending.map(markText)];
  });
  const title = paint("bold", oneLine(notes.length > 0 ? `${path} (${notes.join(", ")})` : path));
  return [title, ...body, ...[...unplaced].map(markText), ...(cut ? [paint("yellow", cut)] : [])].join("\n");
}
