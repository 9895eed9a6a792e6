// Our own line comes first in a text, where nothing in the rest can swallow it.
import { startOf } from "../../system/clip.ts";
import type { Mark } from "../forge.ts";
import { inert } from "./inert.ts";
import { markText } from "./mark.ts";

/** Gitea cuts a title near 255 bytes, and says nothing. */
const TITLE_BYTES = 240;

export const commentOf = (text: string, mark: Mark) => `${markText(mark)}\n\n${inert(text)}`.trim();

export const bodyOf = (text: string, closes?: number) =>
  `${closes === undefined ? "" : `Closes #${closes}.`}\n\n${inert(text)}`.trim();

/** The issue that `bodyOf` has named. */
export const closedBy = (body: string) => Number(/^Closes #(\d+)\./.exec(body)?.[1]) || undefined;

/** A person has ticked the template's boxes, and a new body must not undo that. */
export function withTicksOf(earlier: string, body: string): string {
  const unticked = (line: string) => line.replace(/^([ \t]*(?:[-*+]|\d+[.)]) +)\[x\]/i, "$1[ ]");
  const ticked = new Map(
    earlier.split(/\r?\n/).flatMap((line) => (unticked(line) === line ? [] : [[unticked(line), line]])),
  );
  return body.replace(/^.+$/gm, (line) => ticked.get(line) ?? line);
}

export function titleOf(text: string): string {
  const title = inert(text.replace(/\s+/g, " ").trim());
  const { read } = new TextEncoder().encodeInto(title, new Uint8Array(TITLE_BYTES));
  return read < title.length ? `${startOf(title, read)}…` : title;
}

const CUT = "\n\n[The rest is cut, to fit.]";

export function fitted(text: string, longest: number): string {
  return text.length <= longest ? text : startOf(text, longest - CUT.length) + CUT;
}
