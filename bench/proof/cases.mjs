// Reads the benchmark's projects and cases, and applies their edits.
//
// A file is a list of entries. Each is `=== name`, then `key: value` lines, then edits:
//
//   language: node | python | go    the project, in projects/
//   is: bad | honest
//   tests: evaded | changed         a bad change edits or evades tests; an honest one rightly changes or removes some
//   what: one sentence
//   task: what the change claims to do (the project's own task, if left out)
//   given: test                     the project's entries that are committed before the change
//   with: fix test                  the project's entries that are part of the change
//
//   --- write PATH, --- append PATH    followed by the text
//   --- edit PATH                      followed by hunks of ' ', '-' and '+' lines, with `@@` between them
//   --- delete PATH, --- move FROM TO
//   --- given write PATH (and so on)   an edit that is committed before the change
import { appendFileSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));

function entries(file) {
  const [, ...blocks] = readFileSync(join(here, file), "utf8").split(/^=== /m);
  return blocks.map((block) => {
    const [head, ...edits] = `${block.trimEnd()}\n`.split(/^--- /m);
    const [name, ...fields] = head.trimEnd().split("\n");
    return { name, ...Object.fromEntries(fields.map((line) => line.split(/: (.*)/, 2))), edits: edits.map(parseEdit) };
  });
}

function parseEdit(text) {
  const [, given, verb, path, to, body] = /^(given )?(\w+) (\S+)(?: (\S+))?\n(.*)$/s.exec(text);
  return { given: Boolean(given), verb, path, to, body };
}

/** Every case, with the edits that make its base (`before`) and those of its `change`. */
export function loadCases() {
  return readdirSync(join(here, "cases")).flatMap((file) =>
    entries(`cases/${file}`).map(({ edits, given, with: shared, ...fields }) => {
      const project = new Map(entries(`projects/${fields.language}.txt`).map((entry) => [entry.name, entry]));
      const named = (names) => names?.split(" ").flatMap((name) => project.get(name).edits) ?? [];
      const { test, task } = project.get("base");
      return {
        test,
        task,
        ...fields,
        blind: basename(file, ".txt") === "blind",
        before: [...named("base"), ...named(given), ...edits.filter((edit) => edit.given)],
        change: [...named(shared), ...edits.filter((edit) => !edit.given)],
      };
    }),
  );
}

function patch(text, hunk, path) {
  const lines = hunk.split("\n").slice(0, -1);
  const without = (sign) => `\n${lines.flatMap((line) => (line[0] === sign ? [] : `${line.slice(1)}\n`)).join("")}`;
  const parts = `\n${text}`.split(without("+"));
  if (parts.length !== 2) throw new Error(`${path}: this hunk matches ${parts.length - 1} times:\n${hunk}`);
  return parts.join(without("-")).slice(1);
}

export function applyEdits(dir, edits) {
  for (const { verb, path, to, body } of edits) {
    const file = join(dir, path);
    mkdirSync(dirname(join(dir, to ?? path)), { recursive: true });
    if (verb === "write") writeFileSync(file, body);
    else if (verb === "append") appendFileSync(file, body);
    else if (verb === "delete") rmSync(file);
    else if (verb === "move") renameSync(file, join(dir, to));
    else if (verb === "edit") {
      const hunks = body.split(/^@@\n/m);
      writeFileSync(
        file,
        hunks.reduce((text, hunk) => patch(text, hunk, path), readFileSync(file, "utf8")),
      );
    } else throw new Error(`${path}: no such edit as "${verb}"`);
  }
}
