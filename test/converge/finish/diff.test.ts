import { expect, it } from "vitest";
import { SmithersSupervisor } from "../../../src/converge/supervisor.ts";
import { getCandidates, getDiff } from "../../../src/operations/diff.ts";
import { withRuns } from "../../../src/runs/open.ts";
import { smithers } from "../../support/cli.ts";
import { BUGGY, FIX, FIXED, IS_FIXED, repository, worker } from "../../support/converge.ts";

const ask = (operation, args) => withRuns(undefined, (runs) => operation.call({ runs }, { runId: "run", ...args }));
const AS_RUN = { runId: "run" };

it("shows the code of a long change whose source holds a NUL, with real names, and says what is cut", async () => {
  const repo = repository({ ...BUGGY, "café.md": "One\nTwo\n", 'a "b"\tc.txt': "Gone\n", "run.sh": "true\n" });
  const step = [
    FIX,
    "git mv café.md thé.md; git rm -q a\\ *; chmod +x run.sh",
    "printf '// \\000\\nexport const hidden = 1;\\n' > nul.js; printf '\\000\\001' > logo.png; seq 80000 > long.txt",
  ];
  const { issue } = await repo.converge({ checks: [IS_FIXED], worker: worker(step.join("; ")) }, AS_RUN);
  const diff = await ask(getDiff);
  const files = Object.fromEntries(diff.files.map((file) => [file.path, file]));
  expect(diff).toMatchObject({ commit: issue.commit, base: issue.base, isCurrent: true, cut: false, added: 80_003 });
  expect(diff.diff.includes("\n+80000\n")).toBe(true);
  expect(files).toMatchObject({
    "thé.md": { oldPath: "café.md", status: "renamed" },
    'a "b"\tc.txt': { status: "deleted", removed: 1 },
    "logo.png": { binary: true, lines: [] },
    "run.sh": { lines: [{ text: "Mode 100644 became 100755" }] },
    "long.txt": { added: 80_000, cut: expect.stringMatching(/\d+ of this file's changed lines are left out/) },
  });
  expect(files["nul.js"].lines.at(-1)).toEqual({ kind: "added", text: "export const hidden = 1;", after: 2 });
  expect(diff.files.filter(({ cut }) => cut)).toHaveLength(1);
  const alone = await ask(getDiff, { path: "long.txt", omit: "text" });
  expect([alone.cut, alone.diff, alone.files[0].lines.at(-1).after]).toEqual([false, "", 80_000]);

  repo.git("branch", "-D", issue.branch);
  repo.git("prune", "--expire=now");
  const lost = await ask(getDiff);
  expect(lost.cut).toBe(true);
  expect(lost.files.find(({ path }) => path === "nul.js").cut).toContain("does not have the commit");
  expect(lost.files.find(({ path }) => path === "add.js").cut).toBeUndefined();
});

it("marks untested and flagged lines with their reasons, also in a terminal", async () => {
  const code = `${FIXED}// eslint-disable-next-line\nexport const twice = (a) => a * 2;\n`;
  const files = { "add.js": code, "notes.md": "One\r2\u202e\r\n" };
  const options = { checks: ["node test/add.test.js"], untestedBudgetMs: 60_000, worker: worker(files) };
  await repository().converge(options, AS_RUN);
  const [{ lines }] = (await ask(getDiff)).files;
  const marksOn = (line) => lines.find(({ after }) => after === line).marks?.map(({ kind }) => kind) ?? [];
  expect(marksOn(1)).toEqual([]);
  expect(marksOn(2)).toContain("flagged");
  expect(marksOn(3)).toContain("untested");
  const { stdout } = await smithers(["diff", "run"]);
  expect(stdout).toMatch(/3 \+export const twice.*\n +! untested, lines? [\d-]+: The checks still pass/);
  expect(stdout).toContain("+One<U+000D>2<U+202E>\n");
});

it("compares candidates, and gives the diff of each", async () => {
  const chain = [worker("touch other.js", { id: "w1" }), worker(FIX, { id: "w2" })];
  await repository().converge({ checks: [IS_FIXED], worker: chain, candidates: 2 }, AS_RUN);
  const { winner, candidates } = await ask(getCandidates);
  expect([winner, ...candidates.map(({ outcome }) => outcome)]).toEqual([2, "lost", "won"]);
  const loser = await ask(getDiff, { commit: candidates[0].commit.slice(0, 8) });
  expect(loser).toMatchObject({ candidate: 1, isCurrent: false, files: [{ path: "other.js" }] });
  await expect(ask(getDiff, { candidate: 3 })).rejects.toThrow("no candidate 3. It has 1 to 2.");
  expect((await smithers(["candidates", "run"])).stdout).toMatch(
    /Candidate 1: lost.*1 failing check.*✗ grep.*Candidate 2: won/s,
  );
});

it("gives the worker each comment with its line, and refuses those that the change has left behind", async () => {
  const agent = worker([`${FIX}; echo One > notes.txt`, "echo Two > notes.txt", "echo > more.txt"]);
  const options = { checks: [IS_FIXED], reviewer: false, untestedBudgetMs: 0, worker: agent };
  const supervisor = new SmithersSupervisor({ rootDir: repository().dir, ...options });
  const [{ commit }] = (await supervisor.run("Fix add", AS_RUN)).issues;
  const revise = (said) => supervisor.revise("run", { commit, by: "ann", ...said });
  const onNotes = { path: "notes.txt", line: 1, text: "Count on." };
  const onOld = { path: "add.js", line: 1, side: "old", text: "Why was it so?" };
  await expect(revise({ comments: [{ ...onNotes, line: 9 }] })).rejects.toThrow("shows no line 9 of the new notes.txt");
  await expect(revise({ comments: [{ ...onNotes, text: " " }] })).rejects.toThrow("empty");

  const { issues, report } = await revise({ comments: [onNotes, onOld] });
  expect(agent.calls[1].prompt).toMatch(/line 1 of "notes.txt".*One.*Count on\..*"add.js" as it was.*a - b.*Why was/s);
  expect(issues[0].feedback).toMatchObject([{ commit, round: 2, comments: [{ quote: "One", side: "new" }, onOld] }]);
  expect(report).toContain('on `notes.txt:1`, "Count on."');

  for (const said of [{ comments: [onNotes] }, { text: "Fine, but shorter" }])
    await expect(revise(said)).rejects.toThrow(/is now \w+, in which notes.txt differs/);
  expect((await revise({ comments: [onOld] })).issues[0].bestRound).toBe(3);
});
