// A fake forge's git: a bare repository that `git http-backend` serves, and merges made in it.
import { spawn } from "node:child_process";
import { buffer } from "node:stream/consumers";
import { scratch } from "../../scratch.ts";
import { bareRepository } from "../git.ts";

const PRE_RECEIVE = `#!/bin/sh
while read old new ref; do
  if [ "$ref" = "$PROTECTED_REF" ]; then echo "$PROTECTED_MESSAGE" >&2; exit 1; fi
  if [ -n "$GUARDED_PATH" ] && [ -n "$(git rev-list -1 $new --not --all -- "$GUARDED_PATH" 2>/dev/null)" ]; then
    echo "$GUARDED_MESSAGE" >&2; exit 1
  fi
done
`;

export async function hostedRepository() {
  const dir = scratch({ "hooks/pre-receive": PRE_RECEIVE });
  const { git, branches } = bareRepository(dir);
  await git("init", "--quiet", "--bare", "--template=", "--initial-branch=main");

  /** The tree of the two commits merged, or null if they conflict. */
  const mergedTree = (base, head) =>
    git("merge-tree", "--write-tree", base, head).catch((error) => {
      if (error.code !== 1) throw error;
      return null;
    });

  return {
    dir,
    git,
    branches,
    mergedTree,

    /** Makes the commit, and moves no branch. */
    async commitMerge(base, head, { message, squash }) {
      const parents = (squash ? [base] : [base, head]).flatMap((parent) => ["-p", parent]);
      return git("commit-tree", ...parents, "-m", message, await mergedTree(base, head));
    },

    messagesBetween: (base, head) => git("log", "--reverse", "--format=%B", `${base}..${head}`),

    /** Null if there is no such commit. */
    async commit(revision) {
      const shown = await git("log", "-1", "--format=%H%n%T%n%P%n%B", revision, "--").catch(() => null);
      if (!shown) return null;
      const [sha, tree, parents = "", ...message] = shown.split("\n");
      return { sha, tree, parents: parents.split(" ").filter(Boolean), message: message.join("\n") };
    },

    /** Answers a request of git's smart protocol. `rules` are the variables that the hook above reads. */
    async serve({ method, url, headers, bytes }, login, rules) {
      const env = {
        ...rules,
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: dir,
        GIT_HTTP_EXPORT_ALL: "1",
        REMOTE_USER: login,
        REQUEST_METHOD: method,
        PATH_INFO: url.pathname.split(".git").at(-1),
        QUERY_STRING: url.search.slice(1),
        CONTENT_TYPE: headers["content-type"],
        HTTP_CONTENT_ENCODING: headers["content-encoding"],
        GIT_PROTOCOL: headers["git-protocol"],
      };
      const child = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
      child.stdin.on("error", () => {}).end(bytes);
      const output = await buffer(child.stdout);
      const end = output.indexOf("\r\n\r\n");
      const lines = output.subarray(0, end).toString().split("\r\n");
      const { Status = "200", ...rest } = Object.fromEntries(lines.map((line) => line.split(": ")));
      return { status: Number.parseInt(Status, 10), headers: rest, body: output.subarray(end + 4) };
    },
  };
}
