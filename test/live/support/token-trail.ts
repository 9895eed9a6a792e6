// Follows a forge's token to everywhere that it must not go.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { everythingStored } from "../../support/secrets.ts";

const everythingIn = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");

export function tokenTrail(forge) {
  const dir = scratch();
  const holdsToken = (text) => [forge.token, btoa(`x-access-token:${forge.token}`)].some((form) => text.includes(form));
  const commandLines = [];
  // While a push waits for its answer, the git that carries the token is running.
  forge.onWrite({
    before({ git }) {
      const lines = git ? execFileSync("ps", ["-eww", "-o", "args"], { encoding: "utf8" }).split("\n") : [];
      commandLines.push(...lines.filter((line) => line.includes(forge.url) || holdsToken(line)));
    },
  });

  // It writes to a file, since a token in what it printed would be masked.
  const look = (who) => `{ env; git config --list; } >> ${dir}/${who}`;

  return {
    flags: ["--writable", dir],
    /** The flags for a check that writes down what it was given. */
    check: ["--check", look("check")],
    /** The command with which a worker writes down what it was given. */
    look: look("worker"),

    /** `texts` are more places, by name. */
    expectNoLeak(checkout, texts) {
      const places = {
        ...texts,
        "the worker's environment": readFileSync(join(dir, "worker"), "utf8"),
        "a check's environment": readFileSync(join(dir, "check"), "utf8"),
        "command lines": commandLines.join("\n"),
        "the store": everythingStored(),
        "the checkout": everythingIn(checkout),
        "what was posted": forge.requests.map(({ url, bytes }) => `${url} ${bytes}`).join("\n"),
      };
      const named = (test) => Object.keys(places).filter((name) => test(places[name]));
      expect(named((text) => text.length === 0)).toEqual([]);
      expect(named(holdsToken)).toEqual([]);
    },
  };
}
