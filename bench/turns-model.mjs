// The model of turns.mjs, in a process of its own so that its time and memory are not counted as the agent's.
import { subscribe } from "node:diagnostics_channel";
import { startModelServer } from "../dist/testing/index.js";

const turns = Number(process.argv[2]);
/** For each turn, how long the server had its request. */
const spent = [];
let arrivedAt = 0;
subscribe("http.server.request.start", () => (arrivedAt = performance.now()));

/** Every command prints 2 kB. One in four changes a file, and one in twenty adds one. */
function commandFor(turn) {
  const change =
    turn % 20 === 0 ? `: > added-${turn}.js; ` : turn % 4 === 0 ? "echo >> package-0/module-0/file-0.js; " : "";
  return `${change}printf 'turn ${turn} %s: a line of output, as a test prints it\\n' {1..40}`;
}

const server = await startModelServer(({ tools }) => {
  server.requests.length = 0;
  if (tools.length === 0) return "The work so far has gone well. ".repeat(100);
  const turn = spent.push(performance.now() - arrivedAt);
  return turn > turns ? "Done." : { text: "The next step.", shell: commandFor(turn) };
});
process.on("message", () => process.send({ spent }));
process.on("disconnect", () => process.exit());
process.send({ url: server.url });
