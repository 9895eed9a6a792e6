// An MCP server with one tool, `lookup`, whose answer is the word that the server was given.
import { createInterface } from "node:readline";

export function answer({ id, method, params }, word) {
  if (id === undefined) return undefined;
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "words", version: "1.0.0" },
    },
    "tools/list": {
      tools: [{ name: "lookup", description: "Looks up the word", inputSchema: { type: "object", properties: {} } }],
    },
    "tools/call": { content: [{ type: "text", text: `The word is ${word}.` }] },
    ping: {},
  };
  const result = results[method];
  return { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No such method" } }) };
}

if (process.argv[2] === "stdio") {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = answer(JSON.parse(line), process.env.WORD);
    if (reply) console.log(JSON.stringify(reply));
  }
}
