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

export function titleOf(text: string): string {
  const title = inert(text.replace(/\s+/g, " ").trim());
  const { read } = new TextEncoder().encodeInto(title, new Uint8Array(TITLE_BYTES));
  return read < title.length ? `${startOf(title, read)}…` : title;
}

const CUT = "\n\n[The rest is cut, to fit.]";

export function fitted(text: string, longest: number): string {
  return text.length <= longest ? text : startOf(text, longest - CUT.length) + CUT;
}
