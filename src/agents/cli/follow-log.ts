import { closeSync, openSync, readSync, statSync } from "node:fs";
import { LineSplitter } from "../../system/lines.ts";

export const LOG_POLL_MS = 500;
const CHUNK = 2 ** 20;

/** Reports the lines that are added to a file, which may not exist yet. Returns the function that stops it. */
export function followLog(path: string, onLine: (line: string) => void): () => void {
  const lines = new LineSplitter(CHUNK, onLine);
  const size = () => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  let position = size();
  const timer = setInterval(() => {
    let file: number | undefined;
    try {
      // It has been rotated.
      if (size() < position) position = 0;
      const bytes = Buffer.alloc(Math.min(size() - position, CHUNK));
      file = openSync(path, "r");
      const read = readSync(file, bytes, 0, bytes.length, position);
      position += read;
      lines.push(bytes.subarray(0, read));
    } catch {
      // Without the log, the idle limit still ends the wait.
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }, LOG_POLL_MS);
  return () => clearInterval(timer);
}
