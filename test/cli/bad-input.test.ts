import { expect, test } from "vitest";
import { smithers } from "../support/cli.ts";
import { exits, project } from "../support/project.ts";

/** Checks for exit 4 and one message, the same on stderr and in the JSON, with no stack trace. Returns the error. */
async function refusal(running) {
  const { json, stderr } = await exits(4, running);
  expect(stderr.split(json.error.message)).toHaveLength(2);
  expect(stderr).not.toMatch(/^\s+at |dist\//m);
  return json.error;
}

const GO = `output={outputs.step} agent={agent} children="Go."`;
const here = `\n{/* here */}`;

test.each([
  ["a syntax error", `${here}<Do id="a" oops=>`, "INVALID_WORKFLOW", "Syntax error"],
  ["a duplicate id", `<Do id="a" />${here}<Task id="a" ${GO} />`, "INVALID_WORKFLOW", '"a"'],
  ["a throw while rendering", `${here}{ctx.input.missing.name}`, "INVALID_WORKFLOW", "reading 'name'"],
  [
    "an output that is read too early",
    `<Do id="a" />${here}{ctx.output(outputs.step, { nodeId: "a" }).value}`,
    "MISSING_OUTPUT",
    '"a"',
  ],
  [
    "a dependency cycle",
    `<Do id="first" /><Parallel>${here}<Task id="a" ${GO} dependsOn={["b"]} />\n<Do id="b" dependsOn={["a"]} /></Parallel>`,
    "DEPENDENCY_DEADLOCK",
    'cycle: "a" depends on "b"; "b" depends on "a"',
  ],
  [
    "a dependency on no task",
    `<Do id="first" />${here}<Task id="a" ${GO} deps={{ ghost: outputs.step }} />`,
    "DEPENDENCY_DEADLOCK",
    '"ghost"',
  ],
  [
    "a dependency on a later step",
    `${here}<Task id="a" ${GO} dependsOn={["b"]} />\n<Do id="b" />`,
    "DEPENDENCY_DEADLOCK",
    '"a" depends on "b"',
  ],
])("%s is reported at its line, before anything runs", async (_, body, code, words) => {
  const p = project(body);
  const error = await refusal(p.up());
  expect(error.code).toBe(code);
  expect(error.message).toContain(`${p.placeOf("/* here */")}: `);
  expect(error.message).toContain(words);
  expect([p.calls(), p.inspect()]).toEqual([[], undefined]);
});

test("a dependency that turns out never to arrive fails the run, and keeps what has finished", async () => {
  const p = project(`<Do id="first" />
    {ctx.outputMaybe(outputs.step, { nodeId: "first" }) && <Task id="a" ${GO} dependsOn={["ghost"]} />}`);
  const error = await refusal(p.up());
  expect(error.message).toContain(`${p.placeOf("ghost")}: Task "a" depends on "ghost"`);
  expect([p.status(), Object.keys(p.outputs())]).toEqual(["failed", ["first"]]);
});

test.each([
  [["flow.tsx", "--input", '{"size":"big"}'], /input schema: size: .*number/],
  [["flow.tsx", "--input", "{size: 1}"], /Cannot read the JSON given to --input/],
  [["flow.tsx", "--input", "@absent.json"], /absent\.json/],
  [["flow.tsx", "--run-id", "../up"], /cannot be a run id/],
  [["flow.tsx", "-c", "0"], /whole number, 1 or more/],
  [["flow.tsx", "--budget-time", "soon"], /length of time/],
  [["flow.tsx", "--frobnicate"], /unknown option '--frobnicate'/],
  [["absent.tsx"], /no workflow file at .*absent\.tsx/],
  [[], /Give a workflow file/],
  [["--resume", "a", "--run-id", "b"], /name different runs/],
])("up %j is refused", async (args, message) => {
  const p = project(`<Do id="a" />`, { schemas: "input: z.object({ size: z.number() })" });
  expect(await refusal(p.run("up", ...args))).toEqual({
    code: "INVALID_INPUT",
    message: expect.stringMatching(message),
  });
});

test.each([
  "up --resume ID",
  "status ID",
  "inspect ID",
  "why ID",
  "output ID a",
  "cancel ID",
  "retry-task ID a",
  "approve ID",
  "answer ID a --value 1",
  "steer ID text",
])("%s names a run that does not exist", async (command) => {
  const error = await refusal(smithers([...command.split(" "), "--json"]));
  expect(error).toEqual({ code: "RUN_NOT_FOUND", message: 'There is no run "ID". List the runs with: smithers ps' });
});

test("without --json, the message goes to stderr alone", async () => {
  const { stdout, stderr } = await exits(4, smithers(["logs", "ID", "-f"]));
  expect([stdout, stderr]).toEqual(["", 'error: There is no run "ID". List the runs with: smithers ps\n']);
});

test("--json may come before the command, also when a -- follows", async () => {
  const error = await refusal(smithers(["--json", "steer", "ID", "--", "-v is wrong"]));
  expect(error.code).toBe("RUN_NOT_FOUND");
});
