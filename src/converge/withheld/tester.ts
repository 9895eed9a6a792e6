// Makes an agent the tester of an issue: it works in a clone of the base, and its output is the test files that it wrote.
import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { AgentLike, GenerateArgs } from "../../agents/contract.ts";
import { inTaskScope } from "../../agents/task-scope.ts";
import { traitsOf } from "../../agents/traits.ts";
import { asEntries, entriesOf } from "../../git/git.ts";
import { wrapAgents } from "../../seats/pool.ts";
import { findSecrets } from "../../system/secrets.ts";
import { type Context, withContext } from "../context.ts";
import { isAutomation, isCode, isRunner, isTest } from "../proof/file-kinds.ts";
import { commandsOf } from "../requirements.ts";
import type { Round } from "../round.ts";
import { Clone } from "../work/clone.ts";
import { issueText } from "../work/prompt.ts";
import { isPlainFile } from "../workspace/files.ts";
import { ownFilters } from "../workspace/git-config.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Dropped, TestFile, Written } from "./record.ts";
import { mentions } from "./standing.ts";

/** Each test costs a run of the checks on the base, and all of them are stored with the run. */
const MOST = { tests: 5, files: 20, bytes: 300_000 };
const IMPORT = /^\s*(import|from|use|using|#include)\b|\brequire\(/;
/** These may lie among the tests, but they are not run as tests. */
const HELPER = /(^|\/)(__init__\.py|(testdata|fixtures|helpers?|support|common|__\w+__(?<!__tests__))\/.+)$/;

export function testerPrompt({ plan, issue }: Round): string {
  const checks = commandsOf(issue).map((command) => `\`${command}\``);
  const rules = [
    "Do not solve the issue. Another agent does that, and will never see your tests, so they must hold for any correct solution.",
    "Test only behaviour that the issue states, through names that it gives or that exist already. Guess no name, message or format.",
    `Write one new test file for each behaviour, and at most ${MOST.tests}. A file with one wrong expectation is dropped whole.`,
    `Put them where ${checks.join(" and ")} will run them${plan.folder && ` in ${plan.folder}`}, in the style of the tests that are there. If a new file would not be run, add to an existing one, and change none of its lines.`,
    "Each must fail now, because of what the issue describes, and must satisfy the project's linters.",
    "The other agent sees only a failing test's name and message, so make those say what was expected.",
    "Only test files and their data are kept. If the issue has nothing to test, write nothing.",
  ];
  return ["# Write tests for this issue", issueText(issue), "# How", rules.map((rule) => `- ${rule}`).join("\n")].join(
    "\n\n",
  );
}

/** No issue's id has a dot, so this is nobody else's folder. */
export const testerClone = (context: Context, round: Round) =>
  new Clone(context, {
    ...round,
    issue: { ...round.issue, id: `${round.issue.id}.tester` },
    start: { ...round.start, from: round.start.base },
  });

export function testerOf(rung: AgentLike, read: () => Round): AgentLike {
  return wrapAgents(rung, (agent) => {
    function generate({ outputSchema: _, ...args }: GenerateArgs) {
      const round = read();
      return withContext(round.plan, args, async (context) => {
        const clone = testerClone(context, round);
        const { dir, folder } = clone.workspace;
        const inClone = { ...args, seal: await clone.open(), rootDir: dir, transcripts: join(folder, "transcripts") };
        const { sessionId, usage } = await inTaskScope(inClone, () => agent.generate(inClone));
        const output: Written = { ...(await collect(clone, round.start.base)), usage };
        return { output, usage, sessionId };
      });
    }
    return Object.assign(traitsOf(agent), { supportsNativeStructuredOutput: true, generate });
  });
}

async function collect(clone: Clone, base: string): Promise<Written> {
  const { workspace } = clone;
  const isWanted = (path: string) =>
    isTest(path) && !isRunner(path) && !isAutomation(path) && isPlainFile(workspace.dir, path);
  const paths = [...(await workspace.rewritten()), ...(await clone.newFiles())].filter(isWanted).sort();
  const files: TestFile[] = [];
  const dropped: Dropped[] = [];
  let room = MOST.bytes;
  for (const path of paths.slice(0, MOST.files)) {
    const file = await readTest(workspace, base, path, room);
    if (typeof file === "string") dropped.push({ path, reason: file });
    else {
      files.push(file);
      room -= Buffer.byteLength(file.text);
    }
  }
  const isSupport = (file: TestFile) =>
    !/\.(bats|feature|t)$/.test(file.path) &&
    (!isCode(file.path) || HELPER.test(file.path) || files.some((other) => other !== file && mentions(other, file)));
  const support = files.filter(isSupport);
  const tests = files.filter((file) => !support.includes(file));
  const surplus = [...tests.splice(MOST.tests).map(({ path }) => path), ...paths.slice(MOST.files, 2 * MOST.files)];
  const reason = `Only ${MOST.tests} tests and ${MOST.files} files are taken.`;
  return { tests, support, dropped: [...dropped, ...surplus.map((path) => ({ path, reason }))] };
}

/** The file, or why it cannot be used. */
async function readTest(workspace: Workspace, base: string, path: string, room: number): Promise<TestFile | string> {
  const { repository } = workspace.context;
  const { size, mode } = statSync(join(workspace.dir, path));
  if (size > room) return `The tester's files may hold ${MOST.bytes / 1000} kB in all.`;
  const bytes = readFileSync(join(workspace.dir, path));
  if (!isUtf8(bytes) || bytes.includes(0)) return "It is not text.";
  const text = String(bytes);
  if (findSecrets(text).length > 0) return "It holds a secret.";
  const attribute = await repository.over(workspace, ["check-attr", "-z", "--stdin", "filter"], {
    input: asEntries([path]),
  });
  if (ownFilters(await repository.config()).includes(entriesOf(attribute)[2] ?? ""))
    return "Git would put it through a filter.";

  const file = { path, text, executable: (mode & 0o100) !== 0 };
  if (!(await repository.list(base)).has(path)) return file;
  const was = String((await repository.try(["cat-file", "blob", `${base}:${path}`])).stdout);
  // Git may have given the workspace other line endings.
  const edited = { ...file, text: was.includes("\r\n") ? text : text.replaceAll("\r\n", "\n"), was };
  return onlyAdds(was, edited.text) ? edited : "It alters an existing test.";
}

/** An import may grow. */
function onlyAdds(before: string, after: string): boolean {
  const lines = after.split("\n");
  let next = 0;
  for (const line of before.split("\n").filter((each) => each.trim() && !IMPORT.test(each))) {
    next = lines.indexOf(line, next) + 1;
    if (next === 0) return false;
  }
  return true;
}
