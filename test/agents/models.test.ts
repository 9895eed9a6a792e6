import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { models } from "smithers-orchestrator";
import { expect, test } from "vitest";

const DOC = fileURLToPath(new URL("../../docs/models.md", import.meta.url));
const GENERATED = /(?<=<!-- generated -->\n).*(?=<!-- end -->)/s;

const code = (text) => `\`${text}\``;

/** Padded as Biome formats it. */
function table(headings, rows) {
  const widths = headings.map((_, column) => Math.max(...[headings, ...rows].map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  return [headings, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

test("docs/models.md has the registry's tables (to rewrite them, run this file with -u)", async () => {
  const { roles, contextWindows, ...families } = models;
  const ids = Object.entries(families).flatMap(([family, slots]) =>
    Object.entries(slots).map(([slot, id]) => [
      code(`models.${family}.${slot}`),
      code(id),
      contextWindows[id]?.toLocaleString("en-US") ?? "unknown",
    ]),
  );
  const chains = Object.entries(roles).map(([role, chain]) => [code(role), chain.map(code).join(", ")]);
  const tables = [
    table(["Name", "Id", "Context window, in tokens"], ids),
    table(["Role", "Models, best first"], chains),
  ];
  const doc = readFileSync(DOC, "utf8");
  expect(doc).toMatch(GENERATED);
  await expect(doc.replace(GENERATED, `\n${tables.join("\n\n")}\n\n`)).toMatchFileSnapshot(DOC);
});
