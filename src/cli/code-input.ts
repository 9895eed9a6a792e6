// What a person types, or a script pipes in, while the built-in agent works.
import { LineSplitter } from "../system/lines.ts";
import { inForeground } from "../system/processes.ts";
import type { CodeView } from "./code-view.ts";
import { say } from "./print.ts";
import { beforeSuspend } from "./signals.ts";
import { Keyboard } from "./watch/keyboard.ts";

const LONGEST_LINE = 1024 * 1024;

/** Each line that is not blank is one message. The result stops the listening. */
export function listenForSteering(view: CodeView, steer: (text: string) => void): () => void {
  const onLine = (line: string) => void (line.trim() && steer(line));
  // The shell would suspend a background job that read its terminal.
  if (process.stdin.isTTY && !inForeground()) return () => {};
  return process.stdin.isTTY && view.isLive ? readKeys(view, onLine) : readLines(onLine);
}

function readLines(onLine: (line: string) => void): () => void {
  const lines = new LineSplitter(LONGEST_LINE, onLine, () => say("A line of over 1 MiB was not passed on."));
  const push = (chunk: Buffer) => lines.push(chunk);
  const end = () => lines.end();
  process.stdin.on("data", push).on("end", end).on("error", end);
  return () => void process.stdin.off("data", push).off("end", end).pause();
}

function readKeys(view: CodeView, onLine: (line: string) => void): () => void {
  let keyboard: Keyboard | undefined;
  const onEdit = () => view.showTyping(keyboard);
  const release = () => {
    keyboard?.close();
    keyboard = undefined;
    onEdit();
  };
  const take = () => {
    if (inForeground()) keyboard ??= new Keyboard({ onEdit, onLine, onEnd: release });
    onEdit();
  };
  const forgetSuspend = beforeSuspend(() => {
    release();
    view.erase();
  });
  process.on("SIGCONT", take);
  take();
  return () => {
    forgetSuspend();
    process.off("SIGCONT", take);
    release();
  };
}
