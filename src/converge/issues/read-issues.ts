import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { codeOf, invalidInput, messageOf, SmithersError } from "../../system/errors.ts";
import { listed } from "../../system/wording.ts";
import { finderOf, parentsFirst } from "./dependencies.ts";
import { type Constraint, DOES_WHAT_IS_ASKED, type Issue } from "./issue.ts";
import { MARKDOWN } from "./markdown.ts";
import { parseIssue } from "./parse-issue.ts";
import { proposeCheck } from "./project-commands.ts";
import { digestOf, type Tracking, trackingOf } from "./tracking.ts";

export interface IssueOptions {
  /** Where a relative path starts, and whose test command an issue with no check gets. Default: the working directory. */
  cwd?: string;
  /** These three are added to every issue. */
  checks?: readonly string[];
  constraints?: readonly string[];
  protect?: readonly string[];
  /** With `false`, "The change does what the issue asks" is left out. */
  review?: boolean;
  /** The commit whose test command is proposed. Default: the checkout. */
  commit?: string;
  /** Hears of the files that are left out, or are added because the given one depends on them. */
  notify?(notice: string): void;
}

interface IssueFile extends Tracking {
  file: string;
  text: string;
}

/** An issue that is in no file, such as a forge's. */
export interface IssueText {
  /** It names the branch and the tasks, as a slug. Default: the title's. */
  id?: string;
  title: string;
  /** Markdown, which is read as a file's is. */
  body: string;
  /** Its author may not run commands here, so none that it names becomes a check or a set-up. */
  untrusted?: boolean;
  /** The change's own author wrote it, so it sets no constraint at all. */
  byAuthor?: boolean;
  /** It follows the body for the agents to read, and sets no constraint. */
  remarks?: string;
  source?: Issue["source"];
}

const MOST = { bytes: 100_000, issues: 500, files: 10_000, constraints: 100, idLength: 40, titleLength: 100 };
const NOT_AN_ISSUE = /^[._~]|^(readme|index|(issue[-_])?template)\./i;

/** The issues in a Markdown file or a folder of them, but for those marked done. Anything else is the text of one issue. */
export function readIssues(input: string, options: IssueOptions = {}): Issue[] {
  const path = resolve(options.cwd ?? ".", input);
  if (!input.trim() || !existsSync(path)) return [issueOf(textOfIssue(input, options.cwd), options)];
  const needs = statSync(path).isDirectory() ? openIn(path, options) : withNeeded(path, options);
  if (needs.size > MOST.issues) {
    throw invalidInput(
      `${path} holds ${needs.size} issues, and a run takes ${MOST.issues}. Split it into several folders.`,
    );
  }
  let proposal: [ReturnType<typeof proposeCheck>] | undefined;
  const proposeOnce: typeof proposeCheck = (...where) => {
    proposal ??= [proposeCheck(...where)];
    return proposal[0];
  };
  const taken = new Set<string>();
  const issues = new Map<IssueFile, Issue>();
  for (const each of needs.keys()) {
    const issue = build(each.text, options, each.file, proposeOnce);
    let id = issue.id;
    for (let n = 2; taken.has(id); n++) id = `${issue.id}-${n}`;
    taken.add(id);
    issues.set(each, { ...issue, id, digest: digestOf(id, each.text) });
  }
  const linked = [...issues].map(([each, issue]) => {
    const dependsOn = needs.get(each)?.flatMap((parent) => issues.get(parent)?.id ?? []);
    return dependsOn?.length ? { ...issue, dependsOn } : issue;
  });
  // This refuses a cycle.
  parentsFirst(linked);
  return linked;
}

/** Each file that is to be worked on, with those of them that it depends on. */
type Needs = Map<IssueFile, IssueFile[]>;

function openIn(folder: string, options: IssueOptions): Needs {
  const all = filesIn(folder).map(readFile);
  return needsOf(withoutDone(all, options), all);
}

/** The issues that one file depends on are looked for beside it. */
function withNeeded(file: string, options: IssueOptions): Needs {
  const own = withoutDone([readFile(file)], options);
  const others = own[0]?.needs.length ? filesIn(dirname(file)).filter((each) => each !== file) : [];
  const needs = needsOf(own, [...own, ...others.map(readFile)]);
  const added = [...needs.keys()].slice(1).map((each) => basename(each.file));
  if (added.length > 0) options.notify?.(`The run also takes what ${basename(file)} depends on: ${listed(added, 10)}.`);
  return needs;
}

function withoutDone(files: IssueFile[], { notify }: IssueOptions): IssueFile[] {
  const done = files.flatMap(({ file, isDone }) => (isDone ? basename(file) : []));
  if (done.length > 0) notify?.(`Marked done, and left out: ${listed(done, 10)}.`);
  return files.filter(({ isDone }) => !isDone);
}

function needsOf(wanted: IssueFile[], all: IssueFile[]): Needs {
  const find = finderOf(all);
  const needs: Needs = new Map(wanted.map((each) => [each, []]));
  // Iterating a Map also visits what is added meanwhile.
  for (const [each, parents] of needs) {
    parents.push(...new Set(each.needs.map((name) => find(name, each)).filter(({ isDone }) => !isDone)));
    for (const parent of parents) if (!needs.has(parent)) needs.set(parent, []);
  }
  return needs;
}

function readFile(file: string): IssueFile {
  const text = readText(file);
  return { file, text, ...trackingOf(text) };
}

/** What a file holds, if `input` names one, and otherwise `input` itself. */
export function textOfIssue(input: string, cwd = "."): string {
  const path = resolve(cwd, input);
  if (input.trim() && existsSync(path)) return readText(path);
  if (!looksLikePath(input.trim())) return input;
  throw invalidInput(`There is no file or folder ${path}. Check the path, or describe the task in a sentence.`);
}

/** One issue from a sentence or from Markdown. */
export function issueOf(text: string, options: IssueOptions = {}): Issue {
  if (Buffer.byteLength(text) > MOST.bytes) throw tooLarge("The task");
  return build(text, options);
}

/** One issue for each text, in their order. */
export function issuesFrom(texts: readonly IssueText[], options: IssueOptions = {}): Issue[] {
  if (texts.length === 0 || texts.length > MOST.issues)
    throw invalidInput(`There are ${texts.length} issues, and a run takes from 1 to ${MOST.issues}.`);
  const issues = texts.map(({ body, ...given }) => {
    if (Buffer.byteLength(body) > MOST.bytes) throw tooLarge(`The issue "${shorten(given.title)}"`);
    return build(body, { ...options, given });
  });
  const twice = issues.find(({ id }, at) => issues.findIndex((other) => other.id === id) < at);
  if (twice) throw invalidInput(`Two issues have the id "${twice.id}". Give each one its own.`);
  return issues;
}

/** A mistyped path must not become the task. "issues/leap days.md" is a path, and "Update docs/setup.md" is not. */
function looksLikePath(input: string): boolean {
  const [first = "", ...rest] = input.split(/\s/);
  if (rest.length === 0) return MARKDOWN.test(first) || first.includes("/");
  return first.includes("/") && MARKDOWN.test(input) && !input.includes("\n");
}

function filesIn(folder: string): string[] {
  const files = readdirSync(folder)
    .filter((name) => MARKDOWN.test(name) && !NOT_AN_ISSUE.test(name))
    .sort(new Intl.Collator("en", { numeric: true }).compare)
    .map((name) => join(folder, name))
    .filter((file) => !statSync(file, { throwIfNoEntry: false })?.isDirectory());
  if (files.length === 0)
    throw invalidInput(`${folder} holds no issues. Put one .md file for each issue directly in it.`);
  if (files.length <= MOST.files) return files;
  throw invalidInput(`${folder} holds ${files.length} issues, and ${MOST.files} are read. Move the done ones out.`);
}

function readText(file: string): string {
  const notText = () => invalidInput(`${file} is not UTF-8 text. Save it as UTF-8.`);
  try {
    if (statSync(file).size > MOST.bytes) throw tooLarge(file);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    if (text.includes("\0")) throw notText();
    return text;
  } catch (error) {
    if (SmithersError.is(error)) throw error;
    if (codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA") throw notText();
    throw invalidInput(`${file} cannot be read: ${messageOf(error)}`);
  }
}

function build(
  text: string,
  options: IssueOptions & { given?: Omit<IssueText, "body"> },
  file?: string,
  propose = proposeCheck,
): Issue {
  const where = file ?? "The task";
  const cwd = resolve(options.cwd ?? ".");
  const { given } = options;
  const written = stripVTControlCharacters(text);
  const parsed = parseIssue(given?.byAuthor ? "" : written, (path) => existsSync(join(cwd, path)));
  if (given)
    Object.assign(parsed, { id: given.id, title: stripVTControlCharacters(given.title).trim() || parsed.title });
  if (given?.untrusted) Object.assign(parsed, { checks: [], setup: [] });
  if (given?.byAuthor) parsed.body = written.trim();
  if (!parsed.body && !parsed.title) throw invalidInput(`${where} is empty. Say what should change.`);
  const merge = (what: string, given: readonly string[] = [], found: string[]) => {
    if (given.some((value) => !value.trim()))
      throw invalidInput(`A ${what} is empty. Give it a value, or leave it out.`);
    return [...new Set([...given, ...found].map((value) => value.trim()))];
  };
  const commands = merge("check", options.checks, parsed.checks);
  const proposed = commands.length === 0 ? propose(cwd, undefined, options.commit) : undefined;
  const checks = proposed
    ? [{ command: proposed.command, proposedFrom: proposed.from }]
    : commands.map((command) => ({ command }));
  const statements = merge("constraint", options.constraints, parsed.statements);
  const globs = merge("protected path", options.protect, parsed.protect);
  const constraints: Constraint[] = [
    ...checks.map((check, n) => ({ kind: "check" as const, id: `check-${n + 1}`, ...check })),
    ...globs.map((glob, n) => ({ kind: "protect" as const, id: `protect-${n + 1}`, glob })),
    ...(options.review === false ? [] : [DOES_WHAT_IS_ASKED]),
    ...statements.map((text, n) => ({ kind: "statement" as const, id: `statement-${n + 1}`, text })),
  ];
  if (constraints.length > MOST.constraints) {
    throw invalidInput(
      `${where} has ${constraints.length} constraints, and an issue takes ${MOST.constraints}. Split it.`,
    );
  }
  const name = file && basename(file, extname(file));
  const title = shorten(parsed.title ?? name ?? "Issue");
  return {
    id: slugOf(parsed.id) || slugOf(name) || slugOf(title) || "issue",
    title,
    body: [parsed.body || title, given?.remarks].filter(Boolean).join("\n\n"),
    ...(given?.source && { source: given.source }),
    ...(given?.byAuthor && { byAuthor: true }),
    file,
    setup: parsed.setup.join(" && ") || undefined,
    constraints,
  };
}

function shorten(title: string): string {
  const characters = [...title.replace(/\s+/g, " ").replace(/^\*\*(.+)\*\*$/, "$1")];
  if (characters.length <= MOST.titleLength) return characters.join("");
  return `${characters.slice(0, MOST.titleLength - 1).join("")}…`;
}

function slugOf(text = ""): string {
  const unaccented = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const slug = unaccented.match(/[a-z\d]+/g)?.join("-") ?? "";
  if (slug.length <= MOST.idLength) return slug;
  return slug.slice(0, MOST.idLength + 1).replace(/-[^-]*$|.$/, "");
}

function tooLarge(what: string): SmithersError {
  return invalidInput(
    `${what} is over ${MOST.bytes / 1000} kB. Move logs and data into files, and name those in the issue.`,
  );
}
