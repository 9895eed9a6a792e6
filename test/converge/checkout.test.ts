// What is the user's stays as it is, however their repository is set up and whatever they do meanwhile.
import { expect, it } from "vitest";
import { BUGGY, FIX, repository, worker } from "../support/converge.ts";

it("leaves the user's submodule where it is, although their git recurses into submodules", async () => {
  const repo = repository();
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", repository().dir, "lib");
  repo.commit({});
  repo.git("config", "submodule.recurse", "true");
  const place = () => repo.git("config", "--file", ".git/modules/lib/config", "core.worktree");
  const before = place();
  const { issue } = await repo.converge({ worker: worker(FIX), setup: "true", maxRounds: 1 });
  expect(place()).toBe(before);
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
});

it("does not encrypt a file twice with a filter that only the user's checkout has", async () => {
  const repo = repository();
  repo.git("config", "filter.crypt.clean", "sed s/^/x/");
  repo.git("config", "filter.crypt.smudge", "sed s/^x//");
  repo.git("config", "filter.crypt.required", "true");
  repo.commit({ ".gitattributes": "secret filter=crypt\n", secret: "mine\n" });
  const { issue } = await repo.converge({ worker: worker(FIX), setup: "true" });
  expect(repo.git("diff", "--name-only", "main", issue.branch)).toBe("add.js");
});

it.each([
  ["checked out", () => {}],
  [
    "committed to",
    (repo) => {
      repo.commit({ "mine.txt": "mine\n" });
      repo.git("checkout", "--quiet", "main");
    },
  ],
])("does not move the issue's branch once the user has %s it", async (_, use) => {
  const repo = repository();
  let [branch, tip] = [];
  const meanwhile = () => {
    branch = repo.git("branch", "--list", "smithers/*").trim();
    repo.git("checkout", "--quiet", branch);
    use(repo);
    tip = repo.git("rev-parse", branch);
    return FIX;
  };
  const { issue } = await repo.converge({ worker: worker(["touch first.txt", meanwhile]) });
  expect([repo.git("rev-parse", branch), repo.git("status", "--porcelain")]).toEqual([tip, ""]);
  expect([issue.status, repo.git("rev-parse", issue.branch)]).toEqual(["converged", issue.commit]);
});

it("does not merge into a branch that the user is rebasing", async () => {
  const repo = repository();
  repo.commit({ "notes.txt": "mine\n" });
  const base = repo.git("rev-parse", "main");
  const agent = worker(() => {
    repo.git("-c", "sequence.editor=sed -i s/^pick/edit/", "rebase", "--interactive", "HEAD~");
    return FIX;
  });
  const { issue } = await repo.converge({ worker: agent, merge: true });
  expect([issue.merge.merged, repo.git("rev-parse", "main")]).toEqual([false, base]);
  expect(repo.git("show", "main:add.js")).toBe(BUGGY["add.js"].trim());
});
