// Temporal's development server has no TLS and no keys, so a proxy that demands both stands in front of it.
import { once } from "node:events";
import { connect, createSecureServer } from "node:http2";
import { afterEach, expect, it, onTestFinished } from "vitest";
import { start } from "../support/cli.ts";
import { repository } from "../support/converge.ts";
import { exits, project } from "../support/project.ts";
import { selfSigned } from "../support/tls.ts";
import { useTemporal } from "./support/temporal.ts";

const KEY = "made-up-cluster-key-0123";
const UNAUTHENTICATED = { ":status": 200, "content-type": "application/grpc", "grpc-status": "16" };
const temporal = useTemporal();
afterEach(temporal.stopWorkers);

/** Returns the variables with which a client gets through. */
async function guard() {
  // The worker's TLS library refuses an authority's certificate as a server's own.
  const server = selfSigned(["temporal.test"], "-addext basicConstraints=critical,CA:FALSE");
  const client = selfSigned();
  const behind = connect(`http://${temporal.address}`);
  const proxy = createSecureServer({ key: server.key, cert: server.cert, ca: client.cert, requestCert: true });
  proxy.on("stream", (near, headers) => {
    near.on("error", () => {});
    if (headers.authorization !== `Bearer ${KEY}`)
      return near.respond({ ...UNAUTHENTICATED, "grpc-message": "Wrong key" }, { endStream: true });
    const far = behind.request({ ...headers, ":scheme": "http" }).on("error", () => near.destroy());
    let trailers = {};
    far.on("trailers", (sent) => (trailers = sent));
    far.on("response", (answer) => {
      if (near.closed) return;
      const bare = "grpc-status" in answer;
      near.respond(answer, { endStream: bare, waitForTrailers: !bare });
      if (!bare) far.pipe(near);
    });
    near.on("wantTrailers", () => near.sendTrailers(trailers)).on("close", () => far.destroy());
    near.pipe(far);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    behind.destroy();
  });
  return {
    SMITHERS_TEMPORAL: `127.0.0.1:${proxy.address().port}`,
    TEMPORAL_API_KEY: KEY,
    TEMPORAL_TLS_SERVER_NAME: "temporal.test",
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: server.certPath,
    TEMPORAL_TLS_CLIENT_CERT_PATH: client.certPath,
    TEMPORAL_TLS_CLIENT_KEY_PATH: client.keyPath,
  };
}

it("a run goes through mutual TLS and an API key, which its tasks never see", async () => {
  const flow = project(
    `<Task id="a" output={outputs.output}>{() => ({ value: process.env.TEMPORAL_API_KEY ?? "no key" })}</Task>`,
  );
  repository({ ".gitignore": "calls\n" }, flow.dir);
  const variables = await guard();
  const smithers = (args, changes) =>
    start([...args, "--json"], { cwd: flow.dir, env: temporal.machine({ ...variables, ...changes }) });
  await temporal.worker(flow.dir, temporal.machine(variables));
  expect((await exits(0, smithers(["up", "flow.tsx"]))).json.output).toEqual({ value: "no key" });

  const wrong = [
    { TEMPORAL_API_KEY: `${KEY}4` },
    { TEMPORAL_NAMESPACE: "missing" },
    { TEMPORAL_TLS_SERVER_NAME: "other.test" },
    { TEMPORAL_TLS_CLIENT_CERT_PATH: "", TEMPORAL_TLS_CLIENT_KEY_PATH: "" },
  ];
  for (const { json, stderr } of await Promise.all(wrong.map((changes) => exits(1, smithers(["ps"], changes))))) {
    expect(json.error.code).toBe("TEMPORAL_UNAVAILABLE");
    expect(stderr).not.toContain(KEY);
  }
});
