// The overview, read in this process, and what a watcher would have left for it.
import { onTestFinished } from "vitest";
import { openContext } from "../../src/operations/context.ts";
import { SECTIONS } from "../../src/operations/overview/wording.ts";
import { overview } from "../../src/operations/overview.ts";
import { saveRecord } from "../../src/watch/record.ts";

/** One context for all of a test's readings, as a gateway has. `causes` is by title. */
export async function overviews() {
  const context = await openContext(undefined);
  onTestFinished(() => context.close());
  async function read(args = {}) {
    const result = await overview.call(context, args);
    const rows = SECTIONS.flatMap(([name]) => result[name]);
    const causes = Object.fromEntries(rows.map(({ title, cause }) => [title, cause]));
    return { ...result, rows, causes, row: (title) => rows.find((row) => row.title === title) };
  }
  return Object.assign(read, { call: (operation, args = {}) => operation.call(context, args) });
}

export const FORGE = "https://forge.example/acme/shop";

/** `issues` are by title, and are numbered from 1. */
export function recordWatcher(cwd, issues, more = {}) {
  const entries = Object.entries(issues).map(([title, entry], at) => {
    const number = at + 1;
    const usual = { number, title, url: `${FORGE}/issues/${number}`, detail: "So it is.", since: Date.now(), runs: [] };
    return [number, { ...usual, ...entry }];
  });
  const record = { url: FORGE, label: "smithers", cwd, store: "here", lookedAt: Date.now() };
  saveRecord({ ...record, issues: Object.fromEntries(entries), ...more });
}
