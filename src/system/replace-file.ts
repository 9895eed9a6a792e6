import { existsSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { faultPoint } from "./fault-points.ts";

/**
 * After a crash at any moment, the file holds its old text or its new. The caller must be the only writer: the draft has
 * a fixed name, so that one left by a crash is cleared by the next write.
 */
export function replaceFile(path: string, text: string, mode?: number): void {
  // A file that is linked from a dotfiles folder stays linked.
  const target = existsSync(path) ? realpathSync(path) : path;
  const draft = `${target}.draft`;
  rmSync(draft, { force: true });
  writeFileSync(draft, text, { mode, flag: "wx", flush: true });
  faultPoint("before", "file-replaced");
  renameSync(draft, target);
}
