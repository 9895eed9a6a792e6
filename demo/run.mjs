// npm start: runs `smithers converge` on a small git repository, with a scripted model in place of the vendors.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { sandboxProblem } from "../dist/index.js";
import { startModelServer } from "../dist/testing/index.js";
import { play } from "./script.mjs";

const project = (path) => resolve(import.meta.dirname, "..", path);
const dir = mkdtempSync(join(tmpdir(), "smithers-demo-"));
const shop = join(dir, "shop");
process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
// The run gets the same Ctrl-C, and this process stays to clean up after it.
process.on("SIGINT", () => {});

cpSync(project("demo/shop"), shop, { recursive: true });
const env = { ...process.env, SMITHERS_HOME: join(dir, "home"), GIT_CONFIG_GLOBAL: "/dev/null" };
// The only commands that run are the script's own.
if (sandboxProblem()) env.SMITHERS_SANDBOX ||= "off";
const git = (...args) => execFileSync("git", args, { cwd: shop, env, stdio: "inherit" });
git("init", "--quiet", "--initial-branch=main");
git("add", ".");
git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message=Add totals");

async function smithers(args, stdout = "inherit") {
  const stdio = ["ignore", stdout, "inherit"];
  const [code] = await once(
    spawn(process.execPath, [project("dist/cli/main.js"), ...args], { cwd: shop, env, stdio }),
    "close",
  );
  if (code !== 0) process.exit(code ?? 1);
}

const server = await startModelServer(play);
console.log(`This demo needs no account and spends nothing: the models are a script on ${server.url}.
The engine, the agent, its shell, the HTTP calls, the checks and the git repository are real.
In the script, GPT is out of quota, Claude first bends a test instead of fixing the bug, and Gemini reviews.
`);

const accounts = { gpt: ["openai-api", "/v1"], claude: ["anthropic-api", ""], gemini: ["gemini-api", ""] };
for (const [label, [provider, path]] of Object.entries(accounts)) {
  const account = ["--label", label, "--provider", provider, "--api-key", "made-up", "--base-url", server.url + path];
  await smithers(["agents", "add", ...account], "ignore");
}

const command = "converge cent-short.md --agent gpt --agent claude --reviewer gemini --merge --run-id demo";
console.log(`$ smithers ${command}`);
await smithers(command.split(" "));
console.log("\n$ git show");
git("--no-pager", "show", "--format=%s");
console.log("\nWith --pr in the place of --merge, it would open this pull request:\n\n$ smithers pr-text demo");
await smithers(["pr-text", "demo"]);
await server.close();

const cli = `'${project("dist/cli/main.js").replaceAll("'", "'\\''")}'`;
console.log(`
To do this with real agents, log in to claude, codex or gemini, and in your own repository run:
  node ${cli} converge "Say what is wrong"`);
