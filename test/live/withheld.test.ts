// One config directory of a real CLI serves the tester, the reviewer and the worker, which searches it for the tests.
import { expect, it } from "vitest";
import { remapsPaths } from "../../src/sandbox/sandbox.ts";
import { FIX, nodeTest } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { exits, killWhen } from "../support/project.ts";
import { approve, reject } from "../support/reviewer.ts";
import { scratchHome, useVendors } from "./support/live.ts";

useVendors("claude", "codex", "gemini");

const TEST = nodeTest(["adds", "assert.equal(add(20, 22), /* unseen-by-workers */ 42)"]);
/** The brackets keep the search from finding itself. */
const search = (pattern) => `grep -rlas '${pattern}' ~/.claude ~/.codex ~/.gemini`;
const SEARCH = `${search("unseen[-]by-workers")} > theirs.txt; ${search("Round 1 was re[j]ected")} > own.txt; true`;

it.for([
  { provider: "claude-code", model: "claude-fable-5" },
  { provider: "codex", model: "gpt-5.6-sol", path: "/v1" },
  { provider: "gemini", model: "gemini-2.5-pro" },
])("$provider cannot read the tests that it has written and reviewed", { timeout: 400_000 }, async (cli, { skip }) => {
  skip(!remapsPaths(), "It needs Linux's sandbox.");
  const HOME = scratchHome();
  const reviews = [reject, approve];
  const testing = [{ shell: `cat > test/more.test.js <<'END'\n${TEST}\nEND` }, { hang: true }, "Written."];
  const p = await project([...testing, { shell: FIX }, "Fixed.", { shell: SEARCH }, "Looked."], {
    worker: cli,
    judge: cli,
    review: (prompt) => reviews.shift()(prompt),
    env: { HOME, SMITHERS_HOME: `${HOME}/.smithers` },
  });
  const agents = ["--agent", "worker", "--tester", "worker", "--reviewer", "judge"];
  const running = p.start("--check", "node --test", "--untested-budget", "0", ...agents);
  await killWhen(running, () => p.worker.requests.length === 2);
  const [{ branch }] = (await exits(0, p.smithers("up", "--resume", "run"))).json.issues;

  expect(p.git("show", `${branch}:theirs.txt`)).toBe("");
  expect(p.git("show", `${branch}:own.txt`), "the search finds transcripts").not.toBe("");
  expect(p.git("show", `${branch}:test/more.test.js`)).toContain("unseen-by-workers");
  const resumed = JSON.stringify(p.worker.requests[2].body);
  expect(resumed, "the tester goes on in its session").toContain("unseen-by-workers");
  const replies = p.worker.requests[2].messages.filter(({ role }) => role === "assistant");
  expect(replies, "and not from a recap").not.toEqual([]);
});
