// Finds the title and the constraints in the text of an issue.
import { readFrontMatter } from "./front-matter.ts";
import { type Block, blocksOf, frontMatterLength, linesOf } from "./markdown.ts";

type Topic = "checks" | "statements" | "protect" | "setup";
export type ParsedIssue = Record<Topic, string[]> & { id?: string; title?: string; body: string };

const TOPICS: [Topic, RegExp][] = [
  // Not "How to test", whose steps are for a person and often start a server.
  ["checks", /^(checks?|(check|test|verification) commands?|verif(y|ication))$/],
  [
    "statements",
    /^(constraints?|acceptance( criteria| criterion| tests)?|(success |completion )?criteria|ac|requirements?|done (when|means)|definition of done|dod|must haves?)$/,
  ],
  ["protect", /^(protect(ed)?( paths?| files?)?|(do not|dont) (touch|change|modify|edit)|off limits)$/],
  // A bare "Setup" in a bug report tells how to reproduce it.
  ["setup", /^setup commands?$/],
];

const PROGRAM =
  /^(?:\w+=\S* )*(?:\.{1,2}\/\S|(?:npm|npx|pnpm|yarn|bunx?|node|deno|tsc|vitest|jest|eslint|biome|pytest|python[\d.]*|uv|poetry|tox|ruff|mypy|go|cargo|make|just|mvn|gradle|dotnet|mix|bundle|rake|sh|bash|grep|test)(?: |$))/;
const PASSES =
  /^(?:run(?:ning)? )?`([^`]+)`(?: (?:(?:must|should|still) )*(?:pass(?:es)?|succeeds?|(?:is|be|stays?) (?:green|clean)|exits? (?:with )?(?:code )?0))?\.?$/i;
const PROSE = /^\p{Lu}(?!\w*=)|^[^"'|&=]*\s(?:the|is|are|sure|should|must|still|pass|passes|works?)(?:\s|\.?$)/u;
const HANDS_OFF = /^(?:do not|don['’]t|never|must not) (?:touch|change|modify|edit) ((?:`[^`]+`(?:,| |and|or)*)+)\.?$/i;
const NO_TITLE = /^(summary|description|problem|background|context|goal|overview|describe the bug)$/;
const SHELLS = ["", "sh", "bash", "zsh", "shell", "console", "text"];
/** Below every real heading. */
const LABEL_LEVEL = 7;

/** `exists` tells a path from other code, such as `Date.parse`. */
export function parseIssue(text: string, exists: (path: string) => boolean): ParsedIssue {
  const lines = linesOf(text);
  const head = lines.splice(0, frontMatterLength(lines));
  const issue: ParsedIssue = { body: lines.join("\n").trim(), checks: [], statements: [], protect: [], setup: [] };
  for (const [key, values] of readFrontMatter(head)) {
    const name = wordsOf(key);
    const topic = name === "setup" ? name : topicOf(key);
    if (name === "id" || name === "title") issue[name] = values.join(", ") || undefined;
    else if (topic === "protect") issue.protect.push(...values.flatMap(globsIn));
    else if (topic) issue[topic].push(...(topic === "statements" ? values : values.map(stopAtFirstFailure)));
  }

  const blocks = blocksOf(lines);
  const [first] = blocks;
  const titled = blocks.find((block) => block.type === "heading" && block.level === 1) ?? first;
  if (titled && titled.type !== "code" && !topicOf(titled.text) && !NO_TITLE.test(wordsOf(titled.text)))
    issue.title ??= titled.text;

  const entries = entriesOf(blocks);
  const hasCriteria = entries.some(({ topic }) => topic === "statements");
  for (const { topic, block } of entries) {
    if (block.type === "code") {
      if ((topic === "checks" || topic === "setup") && SHELLS.includes(block.language)) {
        issue[topic].push(...commandsIn(block.lines));
      }
    } else if (topic) file(issue, topic, block.text, exists);
    // "I searched for duplicates" comes from a template.
    else if (!hasCriteria && block.type === "item" && block.checkbox && !/^I\b/.test(block.text)) {
      file(issue, "statements", block.text, exists);
    }
  }
  return issue;
}

/** The blocks that are not headings, each with the topic that it stands under. */
function entriesOf(blocks: Block[]): { topic?: Topic; block: Block }[] {
  const entries: { topic?: Topic; block: Block }[] = [];
  let scopes: { level: number; topic?: Topic }[] = [];
  let leads: { indent: number; text: string }[] = [];
  const enter = (level: number, topic?: Topic) => {
    scopes = [...scopes.filter((scope) => scope.level < level), { level, topic }];
    leads = [];
  };
  for (const [index, block] of blocks.entries()) {
    const next = blocks[index + 1];
    const topic = scopes.findLast((scope) => scope.topic)?.topic;
    if (block.type === "heading") enter(block.level, topicOf(block.text));
    else if (block.type === "code") entries.push({ topic, block });
    else if (block.type === "item") {
      leads = leads.filter((lead) => lead.indent < block.indent);
      const opens = next?.type === "code" || (next?.type === "item" && next.indent > block.indent);
      const lead = leads.at(-1)?.text ?? "";
      const labelled = splitLabel(block.text);
      if (opens && (/:\**$/.test(block.text) || topicOf(block.text))) leads.push(block);
      else if (topicOf(lead)) entries.push({ topic: topicOf(lead), block });
      else if (topic && labelled) entries.push({ topic: labelled.topic, block: { ...block, text: labelled.rest } });
      else if (topic !== "statements" || PASSES.test(block.text)) entries.push({ topic, block });
      else entries.push({ topic, block: { ...block, text: `${lead} ${block.text}`.trim() } });
    } else {
      const labelled = splitLabel(block.text);
      const last = entries.at(-1);
      const before = blocks[index - 1];
      const wraps = before?.type === "paragraph" && before.line === block.line - 1 && !/[.:!?`]$/.test(before.text);
      if (topicOf(block.text) || /:[*_]*$|^\*\*[^*/]+\*\*$/.test(block.text)) enter(LABEL_LEVEL, topicOf(block.text));
      else if (labelled) entries.push({ topic: labelled.topic, block: { ...block, text: labelled.rest } });
      else if (wraps && last?.topic === "statements" && last.block.type === "paragraph" && !topicOf(before.text)) {
        last.block = { ...last.block, text: `${last.block.text} ${block.text}` };
      } else if (before?.type === "item" || before?.type === "code") {
        // Prose after a list is a remark, and ends what a mere label began.
        enter(LABEL_LEVEL);
        entries.push({ block });
      } else entries.push({ topic: last && !last.topic && last.block === before ? undefined : topic, block });
    }
  }
  return entries;
}

function file(issue: ParsedIssue, topic: Topic, written: string, exists: (path: string) => boolean): void {
  const text = written.replaceAll("\u00A0", " ").trim();
  if (/^(none|n\/a|tbd|no response|)$/i.test(text.replace(/[._*]/g, ""))) return;
  const quoted = PASSES.exec(text)?.[1];
  const untouchable = globsIn(HANDS_OFF.exec(text)?.[1] ?? "");
  const isPath = (glob: string) => !/\s/.test(glob) && (/[/*]/.test(glob) || exists(glob));
  if (topic === "protect") {
    const globs = globsIn(text);
    const paths = globs.filter((glob) => !/\s/.test(glob) || exists(glob));
    issue.protect.push(...paths);
    if (paths.length < globs.length) issue.statements.push(`Leave unchanged: ${text}`);
  } else if (topic === "statements") {
    if (quoted && PROGRAM.test(quoted)) issue.checks.push(quoted);
    else if (untouchable.length > 0 && untouchable.every(isPath)) issue.protect.push(...untouchable);
    else issue.statements.push(text);
  } else {
    // "`make lint` (takes a minute)", "Types: `npx tsc`"
    const command = quoted ?? /^(?:[\w -]+: )?`([^`]+)`(?: ?[(:–—-].*)?$/.exec(text)?.[1];
    if (command) issue[topic].push(command);
    else if (!PROSE.test(text) && !text.includes("`")) issue[topic].push(written.replace(/^\$ /, ""));
    else if (topic === "checks") issue.statements.push(text);
  }
}

/** A check for each line, unless the lines depend on one another. */
function commandsIn(block: string[]): string[] {
  const all = block
    .join("\n")
    .replace(/\\\n\s*/g, "")
    .split("\n")
    .map((line) => line.trim());
  const prompted = all.filter((line) => line.startsWith("$ ")).map((line) => line.slice(2));
  const lines = (prompted.length > 0 ? prompted : all).filter((line) => line && !line.startsWith("#"));
  const isScript = lines.some((line) => /^(cd|export|set|source|\.|if|for|while|case) |^\w+=\S*$|<<|[|&{]$/.test(line));
  return isScript ? [stopAtFirstFailure(lines.join("\n"))] : lines;
}

/** A shell reports only its last command's exit code. */
function stopAtFirstFailure(script: string): string {
  return script.includes("\n") ? `set -e\n${script}` : script;
}

function globsIn(text: string): string[] {
  const quoted = [...text.matchAll(/`([^`]+)`/g)].map(([, glob = ""]) => glob);
  const globs = quoted.length > 0 ? quoted : (text.replace(/ [(–—-].*/, "").match(/(?:\{[^{}]*\}|[^,\n])+/g) ?? []);
  return globs.map((glob) => glob.trim().replace(/\\([*_])/g, "$1")).filter(Boolean);
}

/** "Check: `npm test`", "**Protect:** docs/" */
function splitLabel(text: string): { topic: Topic; rest: string } | undefined {
  const [, label = "", rest = ""] = /^([^:`]{1,40}):(?:\*\*|__)?\s+(.+)/.exec(text) ?? [];
  const topic = topicOf(label);
  return topic && { topic, rest };
}

function topicOf(heading: string): Topic | undefined {
  const words = wordsOf(heading);
  return TOPICS.find(([, pattern]) => pattern.test(words))?.[0];
}

/** Without numbering, emphasis, emoji or a remark in brackets. */
function wordsOf(heading: string): string {
  return heading
    .replace(/\([^()]*\)|['’]/g, "")
    .replace(/([a-z])([A-Z][a-z])/g, "$1 $2")
    .replace(/\P{L}+/gu, " ")
    .trim()
    .toLowerCase();
}
