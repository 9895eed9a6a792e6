// npm start: runs examples/fix-bug.tsx on a small git repository, with a scripted model in place of the vendors.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { startModelServer } from "../dist/testing/index.js";

const HOUR = 3_600_000;
const project = (path) => resolve(import.meta.dirname, "..", path);
const dir = mkdtempSync(join(tmpdir(), "smithers-demo-"));
const shop = join(dir, "shop");
process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
// The run gets the same Ctrl-C, and this process stays to clean up after it.
process.on("SIGINT", () => {});

cpSync(project("demo/shop"), shop, { recursive: true });
cpSync(project("examples"), join(dir, "workflow"), { recursive: true });
cpSync(project("demo/agents.ts"), join(dir, "workflow/agents.ts"));
const env = { ...process.env, SMITHERS_HOME: join(dir, "home"), GIT_CONFIG_GLOBAL: "/dev/null" };
const git = (...args) => execFileSync("git", args, { cwd: shop, env, stdio: "inherit" });
git("init", "--quiet", "--initial-branch=main");
git("add", ".");
git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message=Add totals");

const claude = [
  { shell: "grep -l totalCents *.mjs" },
  { json: { suspects: ["total.mjs"] } },
  { fail: "rate-limit", inMs: 5_000 },
  { shell: "sed s/Math.floor/Math.round/ total.mjs > fixed && mv fixed total.mjs" },
  { json: { summary: "Round each price to the nearest cent." } },
];
const server = await startModelServer(({ format }) =>
  format === "anthropic" ? claude.shift() : { fail: "quota", inMs: format === "gemini" ? 2 * HOUR : 5 * HOUR },
);
env.DEMO_SERVER_URL = server.url;

async function smithers(...args) {
  const [code] = await once(
    spawn(process.execPath, [project("dist/cli/main.js"), ...args], { cwd: shop, env, stdio: "inherit" }),
    "close",
  );
  if (code !== 0) process.exit(code ?? 1);
}

console.log(`This demo needs no account and spends nothing: the model is a script on ${server.url}.
The engine, the store, the HTTP calls, the shell tool and the git repository are real.
In the script, Gemini and Codex are out of quota for hours, and Claude runs out for five seconds.
`);
const input = { bug: "The total of $19.99 and $5 is a cent short.", check: "node check.mjs" };
await smithers("up", join(dir, "workflow/fix-bug.tsx"), "--run-id", "demo", "--input", JSON.stringify(input));
console.log("\n$ smithers inspect demo --pool");
await smithers("inspect", "demo", "--pool");
console.log("\n$ git diff");
git("--no-pager", "diff");
await server.close();

const quoted = (path) => `'${project(path).replaceAll("'", "'\\''")}'`;
const real = `node ${quoted("dist/cli/main.js")} up ${quoted("examples/fix-bug.tsx")} --input '{"bug":"Say what is wrong"}'`;
console.log(
  `\nTo do this with real agents, log in to claude, codex or gemini, and in your own repository run:\n  ${real}`,
);
