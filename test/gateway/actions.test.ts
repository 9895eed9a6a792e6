// Actions over HTTP that a gateway cannot simply carry out, or that come with an unusual body.
import { connect } from "node:net";
import { expect, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { modelServer } from "../support/model-server.ts";
import { exits, project } from "../support/project.ts";

test("a POST works with no body at all, as curl sends it, and with a chunked one", async () => {
  const p = project(`<Do id="a" needsApproval />`);
  const [api] = await Promise.all([gateway(), exits(3, p.up("--no-wait"))]);
  const { host, hostname, port } = new URL(api.url);
  // Node's own clients always frame a body.
  async function cancel(rest) {
    const socket = connect(Number(port), hostname);
    const head = `POST /api/runs/run/cancel HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${api.token}\r\nConnection: close`;
    socket.write(`${head}\r\n${rest}`);
    return (await socket.toArray()).join("");
  }
  const chunked = await cancel('Transfer-Encoding: chunked\r\n\r\n6\r\n{"by":\r\n6\r\n"ana"}\r\n0\r\n\r\n');
  expect(chunked).toMatch(/^HTTP\/1.1 200.*"outcome":"done"/s);
  expect(await cancel("\r\n")).toMatch(/^HTTP\/1.1 200.*"outcome":"unchanged"/s);
  const { events } = (await api.get("/runs/run/events")).body;
  expect(events.flatMap(({ act }) => act ?? [])).toMatchObject([{ kind: "cancel", by: "ana", via: "http" }]);
});

test("an approval through a gateway that lacks the run's key is kept, and the run says who must resume it", async () => {
  const server = await modelServer(() => ({ json: { value: "ok" } }));
  const p = project(`<Do id="a" agent={keyed} needsApproval /><Do id="b" agent={keyed} needsApproval />`, {
    setup: `const keyed = new S.AnthropicAgent({ model: "m" });`,
  });
  const env = { ANTHROPIC_API_KEY: "made-up-key-of-the-shell", ANTHROPIC_BASE_URL: server.url };
  const shell = (...args) => p.start(["up", ...args, "--no-wait"], { env });
  const [api] = await Promise.all([gateway(), exits(3, shell("flow.tsx", "--run-id", "run"))]);
  const advice = /ANTHROPIC_API_KEY.*Resume it from a shell that has it: smithers up --resume run/;

  // No agent has used the key so far.
  await api.post("/runs/run/approve");
  await eventually(() => p.status() === "paused" && p.inspect().run.pid === undefined);
  expect((await api.get("/runs/run")).body.verdict).toMatch(advice);
  expect((await api.post("/runs/run/resume")).body.error.message).toMatch(advice);
  await exits(3, shell("--resume", "run"));
  expect(p.outcomes("a").at(-1)).toBe("succeeded");

  const { body } = await api.post("/runs/run/approve", { nodeId: "b" });
  expect(body).toMatchObject({ outcome: "pending", message: expect.stringMatching(advice) });
  expect((await api.get("/runs/run")).body.verdict).toMatch(advice);
  await exits(0, shell("--resume", "run"));
});
