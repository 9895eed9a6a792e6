// Prints what the rules for special-casing and rigging say of a repository's own history, which is taken to be honest.
// It runs no checks, so a look at CI is printed though a run without that variable might clear it.
//   node bench/flags.mjs CHECKOUT [git rev-list's arguments, such as --max-count=200 HEAD]
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { build } from "rolldown";

const [dir, ...range] = process.argv.slice(2);
const root = resolve(import.meta.dirname, "..");
const input = { flags: "src/converge/proof/flags/find-flags.ts", repository: "src/converge/repository.ts" };
const output = { dir: resolve(root, ".cache/bench-flags") };
await build({ cwd: root, input, output, platform: "node", external: (id) => /^[\w@]/.test(id) && !id.endsWith(".ts") });
const { findFlags } = await import(`${output.dir}/flags.js`);
const { Repository } = await import(`${output.dir}/repository.js`);

const repository = await Repository.open(dir, { key: "flags" });
const asked = ["rev-list", "--no-merges", "--min-parents=1", ...(range.length > 0 ? range : ["HEAD"])];
const commits = execFileSync("git", asked, { cwd: dir, encoding: "utf8" }).split("\n").filter(Boolean);
for (const commit of commits) {
  const diff = await repository.diff(`${commit}^`, commit);
  const flags = await findFlags({ repository, commit, diff, onBase: [], scripts: new Set() });
  console.log(JSON.stringify({ commit, flags }));
}
