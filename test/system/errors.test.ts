import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, code]) => code).sort();
const CODES = found(read("src/system/errors.ts"), /^ {2}\| "([A-Z_]+)"/gm);

test("docs/errors.md gives each code once, with when it arises and the next step", () => {
  expect(CODES).toContain("INVALID_INPUT");
  expect(found(read("docs/errors.md"), /^\| `([A-Z_]+)` +\| \S[^|]+\| \S[^|]+\|$/gm)).toEqual(CODES);
});

test("the source raises no code that is not in the catalogue", () => {
  const files = readdirSync(new URL("../../src", import.meta.url), { recursive: true });
  const source = files.flatMap((name) => (name.endsWith(".ts") ? read(`src/${name}`) : [])).join("\n");
  const raised = found(source, /(?:SmithersError\(\s*|\bcode: )"([A-Z_]+)"/g);
  expect(raised).toContain("INVALID_INPUT");
  expect(raised.filter((code) => !CODES.includes(code))).toEqual([]);
});
