import { expect, test } from "vitest";
import { collector } from "../support/collector.ts";
import { FIX } from "../support/converge.ts";
import { project as convergence } from "../support/converge-cli.ts";
import { exits, killWhen, project } from "../support/project.ts";

const ROOT = "invoke_workflow sample";
const up = (p, env, ...flags) => p.start(["up", "flow.tsx", "--run-id", "run", ...flags], { env });
const resume = (p, env) => p.start(["up", "--resume", "run"], { env });
const TWO = '<Do id="a" /><Do id="b" />';
const pathsOf = (task, attempts = 1) => [
  `${ROOT} > task ${task}`,
  ...Array(attempts).fill(`${ROOT} > task ${task} > invoke_agent custom`),
];
const withoutCalls = (otel) => otel.paths().filter((path) => !path.includes("> chat"));

test("a convergence is one trace of tasks, attempts, model calls, tool calls and checks, without what was said", async () => {
  const otel = await collector();
  const env = { ...otel.env, OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20for-the-collector" };
  const p = await convergence([{ shell: `${FIX}; echo private-output` }, { text: "Private words." }], { env });
  await exits(0, p.startWithDefaults());
  const paths = otel.paths().map((path) => path.replace(/^invoke_workflow converge > task converge\//, ""));
  expect(paths).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^baseline > attempt > check npm test$/),
      expect.stringMatching(/1\/work > invoke_agent \S+ > chat claude/),
      expect.stringMatching(/1\/work > invoke_agent \S+ > execute_tool \w+$/),
      expect.stringMatching(/1\/checks > attempt > check npm test$/),
      expect.stringMatching(/1\/review > invoke_agent \S+$/),
    ]),
  );
  expect(paths.filter((path) => path.includes("(missing)"))).toEqual([]);
  expect(new Set(otel.spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(otel.spans.find(({ name }) => name.startsWith("chat claude")).attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.usage.input_tokens": expect.any(Number),
  });
  expect(otel.text).not.toMatch(/private|Fix add|made-up|for-the-collector/i);
  expect(otel.headers[0].authorization).toBe("Bearer for-the-collector");
});

test("prompts and outputs are sent when asked for, without secrets", async () => {
  const otel = await collector();
  const token = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
  const p = project(`<Do id="a">Use ${token} with care.</Do>`);
  await exits(0, up(p, { ...otel.env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" }));
  const [{ attributes }] = otel.named("invoke_agent custom");
  expect(attributes["gen_ai.input.messages"]).toContain("Use [redacted] with care.");
  expect(attributes["gen_ai.output.messages"]).toContain(p.outputs().a.value);
});

test("metrics count tokens, cost, quota waits and outcomes", async () => {
  const otel = await collector();
  const once = 'worker("once", ({ taskContext }) => { if (taskContext.attempt === 1) throw wall(Date.now() + 1500); })';
  const p = project(`<Do id="a" agent={first} /><Do id="b" />`, { setup: `const first = ${once};` });
  await exits(0, up(p, otel.env));
  const total = (name, where = {}) =>
    otel.metrics
      .get(name)
      .filter((point) => Object.entries(where).every(([key, value]) => point[key] === value))
      .reduce((sum, { value }) => sum + value, 0);
  expect(total("gen_ai.client.token.usage", { "gen_ai.token.type": "input" })).toBe(140);
  expect(total("smithers.cost")).toBe(0.5);
  expect(total("smithers.quota.wait")).toBeGreaterThan(0);
  expect(total("smithers.attempts", { "smithers.outcome": "quota" })).toBe(1);
  expect(["tasks", "runs"].map((name) => total(`smithers.${name}`, { "smithers.outcome": "finished" }))).toEqual([
    2, 1,
  ]);
  expect(otel.paths()).toContain(`${ROOT} > task a > waiting-quota`);
});

test("a run that crashed goes on with its trace, and sends what the collector had not taken", async () => {
  let isDown = true;
  const otel = await collector((response) => isDown && response.writeHead(400).end());
  const p = project(TWO);
  p.hold("b");
  await killWhen(up(p, otel.env), () => p.calls("b").length > 0);
  isDown = false;
  p.release("b");
  await exits(0, resume(p, otel.env));
  expect(withoutCalls(otel)).toEqual([ROOT, ...pathsOf("a"), ...pathsOf("b", 2)]);
  const outcomes = otel.named("invoke_agent custom").map(({ attributes }) => attributes["error.type"]);
  expect(outcomes).toEqual([undefined, "interrupted", undefined]);
});

test("a run that waited for a person sends nothing twice, and a cancel ends its trace", async () => {
  const otel = await collector();
  const p = project('<Do id="a" /><Do id="b" needsApproval />');
  await exits(3, up(p, otel.env, "--no-wait"));
  await p.start(["cancel", "run"], { env: otel.env }).done;
  const b = `${ROOT} > task b`;
  expect(withoutCalls(otel)).toEqual([ROOT, ...pathsOf("a"), b, `${b} > waiting-approval`]);
  expect(otel.named(ROOT)[0].attributes["error.type"]).toBe("cancelled");
});

test.each([
  ["never answers", async () => (await collector(() => true)).env, /^((?!traces).)*$/s],
  ["is not there", () => ({ OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:9" }), /^((?!traces).)*$/s],
  ["is not a URL", () => ({ OTEL_EXPORTER_OTLP_ENDPOINT: "localhost:4318" }), /No traces or metrics are sent.*URL/],
  [
    "wants gRPC",
    () => ({ OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:9", OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }),
    /does not speak grpc/,
  ],
])("a run finishes although its collector %s", async (_, envOf, said) => {
  const { stderr } = await exits(0, up(project(TWO), await envOf()));
  expect(stderr).toMatch(said);
});
