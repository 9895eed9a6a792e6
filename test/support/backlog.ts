// A folder of issues, each of which asks for a file of its own name.
import { readdirSync } from "node:fs";
import { repository, worker } from "./converge.ts";

export const issueFile = (name, head = "", check = `test -f ${name}`) =>
  `${head && `---\n${head}\n---\n`}# Add ${name}\n\n## Checks\n\n- \`${check}\`\n`;

/** `heads` holds each issue's front matter. A night's `steps` say what a worker does in place of adding the file. */
export function backlog(heads, files = {}) {
  const issues = Object.entries(heads).map(([name, head]) => [`issues/${name}.md`, issueFile(name, head)]);
  const repo = repository({ ...Object.fromEntries(issues), ...files });
  async function night({ steps = {}, ...options } = {}, runOptions = {}) {
    /** The files of one letter that each issue's worker found when it was first called. */
    const saw = {};
    const agent = worker((args) => {
      const [, name] = /# Add (\w+)/.exec(args.prompt);
      saw[name] ??= readdirSync(args.rootDir)
        .filter((file) => file.length === 1)
        .join("");
      const step = steps[name] ?? `echo ${name} > ${name}`;
      return typeof step === "function" ? step(args) : step;
    });
    const result = await repo.converge({ task: "issues", checks: [], worker: agent, ...options }, runOptions);
    const by = Object.fromEntries(result.issues.map((issue) => [issue.id, issue]));
    const states = Object.fromEntries(result.issues.map(({ id, state }) => [id, state]));
    return { ...result, saw, by, states, calls: agent.calls };
  }
  const filesOn = (revision) => repo.git("ls-tree", "--name-only", revision).match(/^\w$/gm)?.join("") ?? "";
  return { ...repo, night, filesOn };
}
