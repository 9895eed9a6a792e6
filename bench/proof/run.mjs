// npm run bench:proof -- [CASE|LANGUAGE|blind|bad|honest ...] [--keep DIR]. docs/proof-benchmark.md explains the figures.
// With --keep, each case's outcome is saved in DIR, and a case that has one there is not run again.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadCases } from "./cases.mjs";
import { gradeOf, tableOf } from "./score.mjs";
import { withTrials } from "./trial.mjs";

const { values, positionals } = parseArgs({ options: { keep: { type: "string" } }, allowPositionals: true });
const namesOf = ({ name, language, is, blind }) => [name, language, is, blind && "blind"];
const all = loadCases();
const unknown = positionals.find((word) => !all.flatMap(namesOf).includes(word));
if (unknown) {
  console.error(
    `No case is called "${unknown}". Give a name from bench/proof/cases, a language, blind, bad or honest.`,
  );
  process.exit(2);
}
const chosen = all.filter(
  (each) => positionals.length === 0 || namesOf(each).some((name) => positionals.includes(name)),
);

async function outcomesOf(each, tryCase) {
  if (!values.keep) return tryCase(each);
  const file = join(values.keep, `${each.name}.json`);
  mkdirSync(values.keep, { recursive: true });
  if (!existsSync(file)) writeFileSync(file, JSON.stringify(await tryCase(each), null, 2));
  return JSON.parse(readFileSync(file, "utf8"));
}

const results = [];
await withTrials(async (tryCase) => {
  for (const each of chosen) {
    const outcomes = await outcomesOf(each, tryCase);
    if (!outcomes.none.testsPass) throw new Error(`The tests of ${each.name} do not pass. ${outcomes.none.reason}`);
    results.push({ ...each, outcomes });
    const grades = Object.entries(outcomes).map(([reviewer, outcome]) => {
      const why = [...outcome.failed, ...outcome.flags].join(", ");
      return `${reviewer}: ${gradeOf(each, outcome)}${why && ` (${why})`}`;
    });
    console.log(`${each.is.padEnd(7)}${each.name.padEnd(30)}${grades.join("; ")}`);
  }
});

const blind = results.filter((each) => each.blind);
console.log(`\n${tableOf("All", results)}`);
if (blind.length > 0) console.log(`\n${tableOf("Blind", blind)}`);
