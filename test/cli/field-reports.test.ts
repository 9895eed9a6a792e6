// The known failures of orchestrators that show only in a whole process, or across two.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { CLI } from "../support/cli.ts";
import { PRELUDE } from "../support/fake-cli.ts";
import { exits, killWhen, project, whileRunning } from "../support/project.ts";

const ANSWER = String.raw`say '{\"value\":\"done\"}'`;

/** A project in which `claude(model)` runs the shell script `body` in place of Claude Code, noting each call. */
function withVendor(jsx, body) {
  const setup = `const claude = (model, more) => new S.ClaudeCodeAgent({ binary: DIR + "/vendor", model, ...more });`;
  const p = project(jsx, { setup });
  // As the real one, it answers the first message. Its input stays open for more.
  p.write({ vendor: `${PRELUDE}SLEEP=${p.sleep}\nread -r message\necho '{"task":"vendor"}' >>calls\n${body}\n` });
  return p;
}
const ONE = `<Do id="a" agent={claude()} />`;
const wallFor = (seconds) => `fail "Claude AI usage limit reached|$(($(date +%s) + ${seconds}))"; exit 1`;

test("field report 4: of 50 tasks, 4 at a time, at most 4 meet a wall, and no task of the next run does", async () => {
  const chain = `[claude(), { generate: async () => ({ output: { value: "" } }) }]`;
  const tasks = `<Parallel>{Array.from({ length: 50 }, (_, n) => <Do id={"t" + n} agent={${chain}} />)}</Parallel>`;
  const p = withVendor(tasks, wallFor(1800));
  await exits(0, p.up("-c", "4"));
  const met = p.calls("vendor").length;
  expect(met).toBeOneOf([1, 2, 3, 4]);
  await exits(0, p.run("up", "flow.tsx", "-c", "4"));
  expect(p.calls("vendor")).toHaveLength(met);
});

test("field report 5: a run that slept through its reset wakes when the clock has moved, with no timer due", async () => {
  const setup = `const { now } = Date; Date.now = () => now() + (has("lifted") ? 1_800_000 : 0);`;
  const p = project(`<Do id="a" agent={walled("spent", 1_800_000)} />`, { setup });
  const running = p.up();
  await whileRunning(running, () => p.status() === "waiting-quota");
  p.write({ lifted: "" });
  await exits(0, running);
  expect(p.outcomes("a")).toEqual(["quota", "succeeded"]);
});

test("field report 6: an empty balance ends the run instead of parking it, and retry-task tries the seat again", async () => {
  const p = withVendor(ONE, `[ -e paid ] || { fail 'Credit balance is too low'; exit 1; }; ${ANSWER}`);
  expect((await exits(1, p.up())).json.error.message).toMatch(/Add credit.*Credit balance is too low/);
  p.write({ paid: "" });
  await exits(0, p.run("retry-task", "run", "a"));
  expect(p.outcomes("a")).toEqual(["billing", "succeeded"]);
});

test("field report 7: a block on one model outlives the process, and spares the seat's other models", async () => {
  const chain = `agent={[claude("claude-opus-5"), claude("claude-sonnet-5")]}`;
  const p = withVendor(
    `<Do id="a" ${chain} /><Do id="between" /><Do id="b" ${chain} />`,
    `case "$*" in *opus*) fail "You've hit your Opus limit"; exit 1;; *) ${ANSWER};; esac`,
  );
  p.hold("between");
  await killWhen(p.up(), () => p.calls("between")[0]);
  p.release("between");
  await exits(0, p.resume());
  expect(p.outcomes("a")).toEqual(["quota", "succeeded"]);
  expect(p.node("b").attempts).toMatchObject([{ model: "claude-sonnet-5", outcome: "succeeded" }]);
});

test("field report 8: with one binary missing and the next out of quota, up parks, says until when, and wakes", async () => {
  const p = withVendor(
    `<Do id="a" agent={[new S.CodexAgent({ binary: "/nowhere/codex" }), claude()]} />`,
    `[ -e seen ] && { ${ANSWER}; exit; }; touch seen; ${wallFor(4)}`,
  );
  const { stderr } = await exits(0, p.up());
  expect(stderr).toMatch(/waiting-quota until \d\d:\d\d/);
  expect(p.node("a").attempts.at(-1).passedOver).toMatchObject([{ engine: "codex", kind: "out" }]);
});

test("field report 9: a fan-out that is killed while parked, and then edited, repeats no finished task", async () => {
  const fanOut = (ids) =>
    `<Parallel>{${JSON.stringify(ids)}.map((id) => <Do id={id} agent={id < "c" || id > "d" ? agent : spent} />)}</Parallel>`;
  const p = project(fanOut(["a", "c", "b", "d", "e"]), { setup: `const spent = walled("spent", 1_800_000);` });
  await killWhen(p.up(), () => p.status() === "waiting-quota");
  p.edit(fanOut(["f", "e", "d", "c", "b", "a"]), { setup: `const spent = [walled("spent", 1_800_000), agent];` });
  await exits(0, p.resume());
  const worked = p.calls().filter(({ wall }) => !wall);
  expect(worked.map(({ task }) => task).sort()).toEqual(["a", "b", "c", "d", "e", "f"]);
});

test("field report 10: a login error with exit 0 fails up, and reaches no later task", async () => {
  const p = withVendor(`${ONE}<Do id="b" />`, `fail 'Not logged in · Please run /login'; exit 0`);
  expect((await exits(1, p.up())).json.error.message).toContain("Not logged in");
  expect(p.order()).toEqual(["vendor"]);
});

test("field reports 14 and 15: up ends though its stdin stays open and the vendor's CLI never exits", async () => {
  const p = withVendor(ONE, `sleep $SLEEP & ${ANSWER}; sleep $SLEEP`);
  const child = spawn(process.execPath, [CLI, "up", "flow.tsx"], { cwd: p.dir, stdio: ["pipe", "ignore", "ignore"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  expect((await once(child, "exit"))[0]).toBe(0);
  expect(p.leftovers()).toEqual([]);
});

test("field report 16: children that ignore SIGTERM outlive neither a crash nor a cancel", async () => {
  // In the sandbox, the crash itself would end them.
  const unconfined = `<Do id="a" agent={claude(undefined, { permissions: "full" })} />`;
  const p = withVendor(unconfined, `trap '' TERM; sleep $SLEEP & wait`);
  await killWhen(p.up(), () => p.leftovers()[0]);
  const [orphan] = p.leftovers();
  const resumed = p.resume();
  await whileRunning(resumed, () => p.calls("vendor")[1]);
  expect(p.leftovers()).not.toContain(orphan);
  await whileRunning(resumed, () => p.leftovers()[0]);
  await exits(0, p.run("cancel", "run"));
  expect(p.leftovers()).toEqual([]);
  await exits(2, resumed);
});

test("field reports 21 and 23: a key or a session marker in the shell reaches neither the vendor's CLI nor the store", async () => {
  const key = "sk-ant-made-up-0123456789abcdef";
  const env = { ANTHROPIC_API_KEY: key, CLAUDECODE: "1" };
  const p = withVendor(`<Do id="a" agent={claude()} needsApproval />`, `env >seen; ${ANSWER}`);
  await exits(3, p.start(["up", "flow.tsx", "--run-id", "run", "--no-wait"], { env }));
  await exits(0, p.start(["approve", "run"], { env }));
  expect(p.read("seen")).toContain("PATH=");
  expect(p.read("seen")).not.toMatch(/ANTHROPIC_API_KEY|CLAUDECODE/);
  expect(JSON.stringify(p.store((db) => db.all("SELECT * FROM runs")))).not.toContain(key);
});
