import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { answer } from "./mcp-server.mjs";

/** The URL of an MCP server whose word is the request's `X-Word` header. It closes when the current test ends. */
export async function httpMcpServer() {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const reply = answer(await json(request), request.headers["x-word"]);
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply && JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}
