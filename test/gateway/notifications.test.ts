import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { webhookDestination } from "../../src/gateway/destinations.ts";
import { eventually, smithers } from "../support/cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits, project } from "../support/project.ts";

/** Answers with each of `statuses` in turn, and then with 200. */
async function webhook(...statuses) {
  const got = [];
  const server = createServer(async (request, response) => {
    got.push(await json(request));
    response.writeHead(statuses.shift() ?? 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { got, url: `http://127.0.0.1:${server.address().port}/secret-path` };
}

test("a command and a webhook hear once of each park, question, failure and finish, across a restart", async () => {
  const title = "Ship $(touch hacked) `touch hacked`?";
  const p = project(`<Do id="a" agent={walled("seat", 600_000)} />
    <Approval id="ok" output={outputs.decision} request={{ title: ${JSON.stringify(title)} }} />`);
  await exits(3, p.start(["up", "flow.tsx", "--run-id", "earlier", "--no-wait"]));
  await exits(0, p.run("cancel", "earlier"));
  const { got, url } = await webhook();
  const command = `printf '%s\\n' "$SMITHERS_EVENT $SMITHERS_TEXT" >> told; cat >> notices`;
  const open = () => gateway(["--notify-command", command], { cwd: p.dir, env: { SMITHERS_NOTIFY_URL: url } });
  const heard = (count) => eventually(() => got.length >= count && p.read("notices").split("\n").length > count);
  const marked = () => p.store((db) => db.get("SELECT max(notified) AS seq FROM run_watch").seq);

  const first = await open();
  await exits(3, p.up("--no-wait"));
  await heard(1);
  const parkedMark = await eventually(marked);
  p.write({ lifted: "" });
  await first.post("/seats/unblock", { label: "seat" });
  await heard(2);
  await eventually(() => marked() > parkedMark);
  await exits(0, smithers(["gateway", "stop"]));
  await exits(1, p.run("deny", "run"));
  const second = await open();
  await heard(3);
  await second.post("/runs/run/retry");
  await heard(4);
  await second.post("/runs/run/approve");
  await heard(5);

  expect(got.map(({ event }) => event)).toEqual(["parked", "needs-person", "failed", "needs-person", "finished"]);
  expect(got[1]).toMatchObject({ runId: "run", name: "sample", nodeId: "ok", url: `${first.url}/runs/run` });
  expect(p.read("notices").trim().split("\n").map(JSON.parse)).toEqual(got);
  expect(p.read("told").split("\n")[1]).toBe(`needs-person sample (run) needs a decision at ok: ${title}`);
});

test("only the chosen events are sent, and a command that fails is logged", async () => {
  const p = project(`<Timer id="t" duration="300ms" />`);
  const flags = [
    "--notify-on",
    "Finished",
    "--notify-command",
    "echo $SMITHERS_EVENT >> told; echo no luck >&2; exit 3",
  ];
  const running = await gateway(flags, { cwd: p.dir });
  await exits(0, p.up());
  await eventually(() => running.stderr.includes("was not sent: the command ended with 3. no luck"));
  expect(p.read("told")).toBe("finished\n");
});

test("a webhook is tried again while that may help, and its URL stays out of every message", async () => {
  const send = ({ url }) => webhookDestination(url, [0, 0])({ event: "finished" }, new AbortController().signal);
  const [flaky, down, gone] = [await webhook(503, 429), await webhook(500, 500, 500), await webhook(404)];
  await send(flaky);
  await expect(send(down)).rejects.toThrow(/^the webhook answered 500.$/);
  await expect(send(gone)).rejects.toThrow(/^the webhook answered 404.$/);
  expect([flaky, down, gone].map(({ got }) => got.length)).toEqual([3, 3, 1]);
  expect(() => webhookDestination("hooks.example/secret-path")).toThrow(
    /^The webhook must be an http or https URL, with/,
  );
});
