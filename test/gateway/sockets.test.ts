import { once } from "node:events";
import { get } from "node:http";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { eventually } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits, project } from "../support/project.ts";

const GOOD = { authorization: "Bearer test-token" };

/** `heard` grows with each message. `closed` resolves with the close code, or with why the socket never opened. */
function connect(url, first, headers = {}) {
  const socket = new WebSocket(url.replace("http", "ws"), { headers });
  const heard = [];
  socket.on("open", () => socket.send(typeof first === "string" ? first : JSON.stringify(first)));
  socket.on("message", (data) => heard.push(String(data)));
  const closed = once(socket, "close").then(
    ([code]) => code,
    (error) => error.message,
  );
  return { heard, closed };
}

test("a socket carries a stream under the guards of any request, and ends with the gateway", async () => {
  await exits(0, project(`<Do id="a" />`).up());
  const api = await gateway();
  const events = `${api.url}/api/runs/run/events`;
  const outcome = async (...args) => {
    const { heard, closed } = connect(...args);
    return [await closed, heard[0], heard.slice(1).join("")];
  };

  const plain = await fetch(events, { headers: { ...GOOD, accept: "text/event-stream", "last-event-id": "2" } });
  expect(await outcome(events, { ...GOOD, "last-event-id": "2" })).toEqual([
    1000,
    '{"status":200}',
    await plain.text(),
  ]);
  for (const first of [{}, { authorization: "Bearer wrong" }]) {
    expect(await outcome(events, first)).toEqual([1000, '{"status":401}', expect.stringContaining("UNAUTHORIZED")]);
  }
  expect((await outcome(`${api.url}/api/runs/none/events`, GOOD))[1]).toBe('{"status":404}');

  const refused = ["Unexpected server response: 403", undefined, ""];
  expect(await outcome(events, GOOD, { origin: "https://example.com" })).toEqual(refused);
  expect(await outcome(events, GOOD, { host: "example.com" })).toEqual(refused);
  expect(await outcome(`${api.url}/app.js`, GOOD)).toEqual(refused);
  for (const first of ["not JSON", { authorization: "a\nb" }]) {
    expect(await outcome(events, first)).toEqual([1011, undefined, ""]);
  }
  expect(await outcome(events, "x".repeat(20_000))).toEqual([1009, undefined, ""]);

  // As Java's client and `curl --http2` ask.
  const [answer] = await once(get(events, { headers: { ...GOOD, connection: "Upgrade", upgrade: "h2c" } }), "response");
  expect(answer.resume().statusCode).toBe(200);

  const lasting = connect(`${api.url}/api/runs`, GOOD);
  await eventually(() => lasting.heard.join("").includes("event: snapshot"));
  api.child.kill("SIGTERM");
  await exits(0, api);
  expect(await lasting.closed).toBe(1006);
});
