// A real terminal, through a tmux server of the test's own.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { CLI } from "./cli.ts";
import { scratch } from "./scratch.ts";

/** Opens a shell in `cwd`, in which `smithers` is the built command line. */
export async function terminal(cwd, { columns = 100, rows = 30 } = {}) {
  const dir = scratch({ smithers: `#!/bin/sh\nexec node '${CLI}' "$@"\n` });
  const env = { ...process.env, PATH: `${dir}:${process.env.PATH}`, SHELL: "/bin/sh" };
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(dir, "socket"), ...args], { cwd, env, encoding: "utf8" });
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "PS1='$ ' bash --norc --noprofile");
  onTestFinished(() => void tmux("kill-server"));
  const recording = join(dir, "raw");
  tmux("pipe-pane", `cat > '${recording}'`);

  const screen = (...flags) => tmux("capture-pane", "-p", ...flags).trimEnd();
  const term = {
    screen: () => screen(),
    /** With what has scrolled off the top. */
    history: () => screen("-J", "-S", "-"),
    /** Every byte that was sent to the terminal. */
    raw: () => (existsSync(recording) ? readFileSync(recording, "utf8") : ""),
    cursorShown: () => tmux("display", "-p", "#{cursor_flag}").trim() === "1",
    keys: (...keys) => void tmux("send-keys", ...keys),
    enter: (line) => void tmux("send-keys", "-l", `${line}\r`),
    paste: (text) => void tmux("set-buffer", text, ";", "paste-buffer", "-p"),
    resize: (x, y) => void tmux("resize-window", "-x", String(x), "-y", String(y)),
    hangUp: () => void tmux("respawn-pane", "-k"),
    /** Runs a command, and then prints `exit N`. */
    run: (command) => term.enter(`${command}; echo "exit $?"`),
    /** Waits until the screen matches, and returns it. */
    async sees(pattern) {
      let last = "";
      await expect.poll(() => (last = screen()), { timeout: 60_000, interval: 50 }).toMatch(pattern);
      return last;
    },
  };
  await term.sees("$");
  return term;
}
