// Amp speaks only to its own service, so no model can be scripted. These run it as far as its login.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { AmpAgent } from "smithers-orchestrator";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { useVendors } from "./support/live.ts";

useVendors("amp");

const mcpServers = { local: { command: "true" } };

async function refusingService() {
  const credentials = new Set();
  const server = createServer((request, response) => {
    credentials.add(request.headers.authorization);
    response.writeHead(401, { "content-type": "application/json" }).end('{"error":"Unauthorized"}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { credentials, baseUrl: `http://127.0.0.1:${server.address().port}` };
}

describe("the real CLI behind AmpAgent", () => {
  test.each([undefined, "T-11111111-2222-4333-8444-555555555555"])(
    "takes the command and sends the key, with the thread %s",
    async (resumeSession) => {
      const { baseUrl, credentials } = await refusingService();
      const rootDir = scratch();
      const agent = new AmpAgent({ baseUrl, apiKey: "sgamp_made_up", mode: "low", mcpServers });
      await expect(agent.generate({ prompt: "Do it.", rootDir, resumeSession })).rejects.toMatchObject({
        details: { kind: "auth" },
        message: expect.stringContaining("Invalid or missing API key"),
      });
      expect(credentials).toContain("Bearer sgamp_made_up");
      expect(readdirSync(rootDir)).toEqual([]);
    },
  );

  test("does not wait for a login in a browser", async () => {
    const { baseUrl } = await refusingService();
    await expect(new AmpAgent({ baseUrl }).generate({ prompt: "Do it.", rootDir: scratch() })).rejects.toMatchObject({
      details: { kind: "auth" },
      message: expect.stringContaining("`amp login`"),
    });
  });

  test("lists in its help every flag that the adapter uses", async () => {
    const { path, help } = await new AmpAgent({ mode: "low", mcpServers }).describe();
    const text = execFileSync(path, help.args, { encoding: "utf8", stdio: "pipe" });
    expect(help.flags).toContain("--mcp-config");
    expect(help.flags.filter((flag) => !text.includes(flag))).toEqual([]);
  });
});
