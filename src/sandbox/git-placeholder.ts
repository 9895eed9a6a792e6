// A `commondir` that names its own folder keeps a command from writing one that names another. Removing it would lift
// the mounts on it, so each sandbox leaves a mark, and the last to close takes it away.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { orUndefined } from "../system/errors.ts";
import { newMark, removeLastMark } from "./marks.ts";

export const MARKS = "smithers-sandboxes";
const SELF = "./\n";
/** Its input ends when this process does, however that happens. It then does what `release` would have. */
const WATCHER = `read _; rmdir "$1" ${MARKS} && [ "$(cat commondir)" = ./ ] && rm commondir &&
  [ -d ${MARKS} ] && echo ./ >commondir`;

/** Gives the function that releases it. */
export function holdCommonDir(common: string): () => void {
  const [placeholder, marks] = [join(common, "commondir"), join(common, MARKS)];
  const mark = newMark(marks);
  const watcher = spawn("/bin/sh", ["-c", WATCHER, "sh", mark], {
    cwd: common,
    env: { PATH: "/usr/bin:/bin" },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watcher.on("error", () => {}).unref();
  const place = () => writeFileSync(placeholder, SELF, { flag: "wx" });
  // A step fails if its work is done already or still in use, or this user and so the sandbox may not do it.
  orUndefined(() => mkdirSync(mark, { recursive: true }));
  orUndefined(place);
  return () => {
    orUndefined(() => {
      // A power cut ends the watcher too, and leaves its mark.
      removeLastMark(mark);
      if (readFileSync(placeholder, "utf8") === SELF) rmSync(placeholder);
      // Another process has opened a sandbox in this very moment.
      if (existsSync(marks)) place();
    });
    watcher.kill();
  };
}
