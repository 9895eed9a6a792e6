import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratch } from "./scratch.ts";

/** Lets a fake speak as Claude Code does: `echo "$OK"`, `say TEXT`, `fail TEXT`. */
export const PRELUDE = String.raw`#!/bin/sh
OK='{"type":"result","subtype":"success","is_error":false,"result":"done"}'
say()  { printf '{"type":"result","subtype":"success","is_error":false,"result":"%s"}\n' "$1"; }
fail() { printf '{"type":"result","subtype":"success","is_error":true,"result":"%s"}\n' "$1"; }
`;

/**
 * An agent whose binary is the shell script `body`, working in a scratch folder that holds `files`. Scripts report
 * their pids, which mean nothing outside a sandbox, so there is none unless the test has set `SMITHERS_SANDBOX`.
 */
export function fakeCli(Agent, body, options = {}, files = {}) {
  if (!process.env.SMITHERS_SANDBOX) {
    process.env.SMITHERS_SANDBOX = "off";
    onTestFinished(() => void delete process.env.SMITHERS_SANDBOX);
  }
  const dir = scratch({ "fake-cli": PRELUDE + body, ...files });
  const agent = new Agent({ binary: join(dir, "fake-cli"), ...options });
  const events = [];
  const run = (args) => agent.generate({ prompt: "Do it.", rootDir: dir, onEvent: (e) => events.push(e), ...args });
  return {
    agent,
    dir,
    events,
    run,
    /** What the run throws. */
    error: (args) =>
      run(args).then(
        (result) => Promise.reject(new Error(`It succeeded: ${JSON.stringify(result)}`)),
        (error) => error,
      ),
    read: (name) => readFileSync(join(dir, name), "utf8"),
  };
}

/** A shell command that prints these events, one to a line. */
export function print(...events) {
  return `cat <<'EVENTS'\n${events.map((event) => JSON.stringify(event)).join("\n")}\nEVENTS\n`;
}
