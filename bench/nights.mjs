// A store with many nights of work. One convergence really runs, and the others are copies of its rows, each with commits
// and branches of its own: running them all would take half an hour.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

const NAMES = ["ant", "bee", "cat", "dog", "eel"];
const [FAILS, LANDED] = ["eel", ["ant", "bee"]];
export const ISSUES_A_NIGHT = NAMES.length;

/** 400 tests in TAP, which each round's evidence holds several times. */
const CHECK = `echo 'TAP version 13'; seq 400 | sed 's/.*/ok & - the parser reads the sample numbered &/'; echo 1..400
grep -q done "$1.txt"\n`;
const contents = (name, last) =>
  `${`A line of ${name}, as long as a line of code tends to be.\n`.repeat(200)}${last}\n`;

/** Each issue takes two rounds. Of every five, one fails, two are left ready and two are then squashed by hand. */
export async function seedNights(nights, { cwd, env }) {
  const dir = join(cwd, "shop");
  mkdirSync(join(dir, "issues"), { recursive: true });
  const git = (args, input) => execFileSync("git", args.split(" "), { cwd: dir, env, input, encoding: "utf8" }).trim();
  writeFileSync(join(dir, "check.sh"), CHECK);
  for (const name of NAMES) {
    writeFileSync(join(dir, `issues/${name}.md`), `# Night one: ${name}\n\n## Checks\n\n- \`sh check.sh ${name}\`\n`);
  }
  for (const args of ["init -q -b main", "config user.name Bench", "config user.email bench@example.com"]) git(args);
  for (const args of ["add -A", "commit -qm Base"]) git(args);

  process.env.SMITHERS_HOME = env.SMITHERS_HOME;
  const { SmithersSupervisor } = await import("../dist/index.js");
  const seen = new Set();
  async function generate({ prompt, rootDir }) {
    const [, name] = /Night one: (\w+)/.exec(prompt);
    const last = !seen.has(name) ? "begun" : name === FAILS ? "stuck" : "done";
    writeFileSync(join(rootDir, `${name}.txt`), contents(name, last));
    seen.add(name);
    return { text: "Done.", usage: { inputTokens: 90_000, outputTokens: 4_000, costUsd: 0.21 } };
  }
  const options = { rootDir: dir, worker: { id: "instant", generate }, reviewer: false, maxRounds: 2 };
  const supervisor = new SmithersSupervisor({ ...options, untestedBudgetMs: 0 });
  const { issues, report } = await supervisor.run("issues", { runId: "night-1" });
  if (issues.filter(({ state }) => state === "proven").length !== NAMES.length - 1) throw new Error(report);

  const commit = (ref, name, night, from) => {
    const text = contents(name, `done on night ${night}`);
    const head = `commit refs/heads/${ref}\ncommitter Bench <bench@example.com> now\ndata 4\nWork\n`;
    return `${head}${from ? `from ${from}\n` : ""}M 644 inline ${name}-${night}.txt\ndata ${text.length}\n${text}\n`;
  };
  const copies = Array.from({ length: nights - 1 }, (_, at) => at + 2);
  const stream = copies.flatMap((night) =>
    issues.flatMap(({ id, branch, base }) => [
      commit(`${branch}-${night}`, id, night, base),
      LANDED.includes(id) ? commit("main", id, night, night === 2 && id === LANDED[0] && base) : "",
    ]),
  );
  git("fast-import --quiet --date-format=now", stream.join(""));
  const refs = git("for-each-ref --format=%(refname:short)=%(objectname) refs/heads").split("\n");
  const tips = Object.fromEntries(refs.map((line) => line.split("=")));

  const db = new DatabaseSync(join(env.SMITHERS_HOME, "smithers.db"));
  const first = db.prepare("SELECT num FROM runs WHERE id = 'night-1'").get().num;
  db.exec("BEGIN");
  for (const night of copies) {
    const swaps = issues.flatMap(({ branch, commit }) => [
      [branch, `${branch}-${night}`],
      [commit, tips[`${branch}-${night}`]],
    ]);
    const swapped = [...swaps, ["Night one", `Night ${night}`]].reduce(
      (sql, [from, to]) => `replace(${sql}, '${from}', '${to}')`,
      "output",
    );
    const own = { num: first + night, run: first + night, id: `'night-${night}'`, output: swapped };
    for (const table of ["runs", "run_values", "tasks", "attempts", "events"]) {
      const names = db.prepare(`SELECT name FROM pragma_table_info('${table}')`).all();
      const columns = names.map(({ name }) => own[name] ?? name);
      db.exec(
        `INSERT INTO ${table} SELECT ${columns} FROM ${table} WHERE ${table === "runs" ? "num" : "run"} = ${first}`,
      );
    }
  }
  db.exec("COMMIT");
  db.close();
}
