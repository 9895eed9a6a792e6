// Asks the highlighter for a file's colours. It is loaded when the first file is opened.
import { useEffect, useState } from "preact/hooks";
import type { DiffLine } from "../../../operations/api-types.ts";
import type { Answer, Request } from "./highlighter.ts";
import type { Token } from "./tokens.ts";

/** The rest of a line is not drawn, and a line this long is not worth colours. */
export const LONGEST_LINE = 2_000;

let worker: Worker | undefined;
let lastId = 0;
const waiting = new Map<number, (answer: Answer) => void>();

function highlight(path: string, texts: string[]): Promise<Answer> {
  if (!worker) {
    worker = new Worker("/highlighter.js", { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<Answer>) => {
      waiting.get(data.id)?.(data);
      waiting.delete(data.id);
    };
  }
  const id = ++lastId;
  worker.postMessage({ id, path, texts } satisfies Request);
  return new Promise((resolve) => waiting.set(id, resolve));
}

/** Each hunk as the old file has it and as the new one has it, so that a comment or a string can span lines. */
function passagesOf(lines: DiffLine[]): DiffLine[][] {
  const passages: DiffLine[][] = [];
  for (const line of lines) {
    if (line.kind === "hunk") passages.push([], []);
    if (line.text.length > LONGEST_LINE) continue;
    if (line.before !== undefined) passages.at(-2)?.push(line);
    if (line.after !== undefined) passages.at(-1)?.push(line);
  }
  return passages;
}

/** The tokens of each line that has any. Until they come, lines are drawn plain. */
export function useTokens(path: string, lines: DiffLine[]): Map<DiffLine, Token[] | undefined> | undefined {
  const [tokens, setTokens] = useState<Map<DiffLine, Token[] | undefined>>();
  useEffect(() => {
    const passages = passagesOf(lines);
    const texts = passages.map((passage) => passage.map(({ text }) => text).join("\n"));
    highlight(path, texts).then((answer) => {
      const pairs = passages.flatMap((passage, at) => passage.map((line, n) => [line, answer.texts[at]?.[n]] as const));
      setTokens(new Map(pairs));
    });
  }, [path, lines]);
  return tokens;
}
