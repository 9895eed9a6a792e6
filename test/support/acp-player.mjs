// Plays the agent's side of an ACP conversation from the file `stdout`, and keeps the client's side in `stdin`.
// Each request gets the lines up to the next response. A request of the agent's own waits for its answer.
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const script = readFileSync("stdout", "utf8").split("\n");
let asked;
for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync("stdin", `${line}\n`);
  const { id, method } = JSON.parse(line);
  if (id === undefined) continue;
  if (method) asked = id;
  while (script.length > 0) {
    const message = { jsonrpc: "2.0", ...JSON.parse(script.shift()) };
    if (message.stderr) console.error(message.stderr);
    else console.log(JSON.stringify(message.method ? message : { ...message, id: asked }));
    if ("id" in message || "result" in message || "error" in message) break;
  }
}
