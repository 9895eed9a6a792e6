import measure from "fast-string-truncated-width";
import { type Colour, oneLine, paint } from "./text.ts";

export type Cell = string | number | undefined | { text: string; colour: Colour };

/** Longer cells push the rest of their own row along, and leave the other rows be. */
const WIDEST_COLUMN = 48;
const NARROWEST_LAST_COLUMN = 20;

export const widthOf = (text: string) => (/^[ -~]*$/.test(text) ? text.length : measure(text).width);

/** Cuts text to a number of terminal columns. */
export function fit(text: string, limit: number): string {
  const { index, truncated } = measure(text, { limit, ellipsis: "…" });
  return truncated ? `${text.slice(0, index)}…` : text;
}

export const pad = (text: string, width: number) => text + " ".repeat(Math.max(0, width - widthOf(text)));

export function columnWidth(texts: readonly string[], most = WIDEST_COLUMN): number {
  return Math.min(
    most,
    texts.reduce((widest, text) => Math.max(widest, widthOf(text)), 0),
  );
}

/** Aligned columns. One with nothing in it is left out, and on a terminal the last is cut to fit. Cells may hold anything. */
export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const cells = [headings.map((text): Cell => ({ text, colour: "dim" })), ...rows].map((row) =>
    headings.map((_, column) => {
      const cell = row[column];
      const { text, colour } = typeof cell === "object" ? cell : { text: String(cell ?? ""), colour: undefined };
      return { text: oneLine(text), colour };
    }),
  );
  const columns = [...headings.keys()].filter((column) => cells.some((row, at) => at > 0 && row[column]?.text));
  const widths = columns.map((column) =>
    Math.min(
      WIDEST_COLUMN,
      cells.reduce((widest, row) => Math.max(widest, widthOf(row[column]?.text ?? "")), 0),
    ),
  );
  const used = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = process.stdout.isTTY ? Math.max(NARROWEST_LAST_COLUMN, process.stdout.columns - used) : undefined;
  const lines = cells.map((row) =>
    columns.map((column, at) => {
      const { text = "", colour } = row[column] ?? {};
      if (at === columns.length - 1) return text && paint(colour, room ? fit(text, room) : text);
      return paint(colour, text) + " ".repeat(Math.max(0, (widths[at] ?? 0) - widthOf(text)) + 2);
    }),
  );
  return lines.map((line) => line.join("").trimEnd()).join("\n");
}
