import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { smithers } from "../support/cli.ts";
import { project } from "./watch/workflows.ts";

const PRELUDE = `console.log("loading");
  const mark = () => { writeFileSync("ran", ""); return ok; };
  const [first, second] = [agent("first", mark), agent("second", mark)];`;
const BODY = `
  <Task id="plan" output={outputs.ok} agent={[first, second]}>Plan</Task>
  <Parallel maxConcurrency={2}>
    {Array.from({ length: ctx.input.n }, (_, n) => <Task id={"部分-" + n} output={outputs.ok} deps={{ plan: outputs.ok }}>{mark}</Task>)}
    <Worktree path="wt"><Task id="end" output={outputs.ok} needsApproval>{ok}</Task></Worktree>
  </Parallel>
  <Loop id="polish" maxIterations={3}><Timer id={'say "hi" <b>'} duration="1h" /></Loop>`;
const graph = (cwd, ...flags) => smithers(["graph", "flow.tsx", ...flags], { cwd });

test("lists every task for the input, those with deps included, and runs and stores nothing", async () => {
  const dir = project(BODY, PRELUDE);
  const { code, json } = await graph(dir, "--input", '{"n":2}', "--json");
  expect(code).toBe(0);
  expect(json.dynamic).toBe(false);
  expect(json.tasks).toMatchObject([
    { nodeId: "plan", kind: "agent", agents: [{ seat: "first", model: "m1" }, { seat: "second" }] },
    { nodeId: "部分-0", kind: "compute", dependsOn: ["plan"] },
    { nodeId: "部分-1", kind: "compute", dependsOn: ["plan"] },
    { nodeId: "end", worktree: "wt", needsApproval: true },
    { kind: "timer", loops: ["polish"] },
  ]);
  expect(readdirSync(dir)).toEqual(["flow.tsx"]);
  expect(existsSync(process.env.SMITHERS_HOME)).toBe(false);
});

test("prints a tree", async () => {
  expect(`\n${(await graph(project(BODY, PRELUDE))).stdout}`).toMatchInlineSnapshot(`
    "
    demo  4 tasks
    ├─ plan             first (m1) → second (m1)
    ├─ parallel, 2 at a time
    │  ├─ 部分-0        code  after plan
    │  └─ worktree wt
    │     └─ end        value  needs approval
    └─ polish (loop, at most 3 times)
       └─ say "hi" <b>  timer
    "
  `);
});

test("prints Mermaid in which no id can be taken for syntax", async () => {
  expect(`\n${(await graph(project(BODY, PRELUDE), "--mermaid")).stdout}`).toMatchInlineSnapshot(`
    "
    flowchart TD
      t0["plan<br>first (m1) → second (m1)"]
      subgraph g0 ["parallel, 2 at a time"]
        t1["部分-0<br>code"]
        subgraph g1 ["worktree wt"]
          t2{{"end<br>value"}}
        end
      end
      subgraph g2 ["polish (loop, at most 3 times)"]
        t3["say #34;hi#34; #60;b#62;<br>timer"]
      end
      t0 --> g0
      g0 --> g2
      t0 -.-> t1
    "
  `);
});

test("says so when later tasks depend on outputs", async () => {
  const dir = project(`<Task id="a" output={outputs.ok}>{ok}</Task>
    {ctx.outputMaybe(outputs.ok, { nodeId: "a" }) && <Task id="b" output={outputs.ok}>{ok}</Task>}`);
  expect((await graph(dir)).stdout).toMatch(/1 task\n.*its tasks may change as it runs/s);
});

test("refuses bad input, and a plan that can never finish", async () => {
  const dir = project(`<Task id="a" output={outputs.ok} dependsOn={["typo"]}>{ok}</Task>`);
  expect(await graph(dir, "--input", '{"n":"x"}')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("input schema"),
  });
  expect(await graph(dir)).toMatchObject({ code: 4, stderr: expect.stringContaining('depends on "typo"') });
});
