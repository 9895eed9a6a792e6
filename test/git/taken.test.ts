import { expect, test } from "vitest";
import { takenBy } from "../../src/git/taken.ts";
import { repository } from "../support/converge.ts";

const numbered = (edits = {}) => Array.from({ length: 30 }, (_, line) => `${edits[line] ?? line}\n`).join("");

test("a change counts as taken however it got there, and no other does", async () => {
  const repo = repository({ long: numbered(), flag: "off\n" });
  repo.commit({ flag: "on\n" });
  const base = repo.git("rev-parse", "HEAD");
  const edits = {
    merged: { merged: "1" },
    picked: { long: numbered({ 25: "picked" }) },
    squashed: { "caf\u00e9 menu": "1" },
    squashedToo: { other: "1" },
    editedSince: { since: "1" },
    left: { left: "1" },
    rival: { long: numbered({ 25: "rival" }) },
    half: { other: "1", more: "1" },
    // The history has this very file, from before the base.
    undoing: { flag: "off\n" },
  };
  const commits = {};
  for (const [name, files] of Object.entries(edits)) {
    repo.git("switch", "--quiet", "--create", name, base);
    repo.commit(files);
    commits[name] = repo.git("rev-parse", "HEAD");
  }
  repo.git("switch", "--quiet", "main");
  repo.commit({ long: `a new first line\n${numbered()}` });
  repo.git("merge", "--quiet", "--no-edit", "merged");
  repo.git("cherry-pick", "picked", "editedSince");
  repo.commit({ ...edits.squashed, ...edits.squashedToo, since: "2" });

  const changes = [...Object.values(commits), "f".repeat(40)].map((commit) => ({ base, commit, after: Date.now() }));
  const taken = await takenBy(repo.dir, [repo.git("rev-parse", "main")], changes);
  expect(Object.keys(commits).filter((name) => taken.has(commits[name]))).toEqual([
    "merged",
    "picked",
    "squashed",
    "squashedToo",
    "editedSince",
  ]);
  expect(taken.size).toBe(5);
});
