// Over ACP, these two send nothing while they wait for a limit to lift.
import { AcpAgent } from "smithers-orchestrator";
import { expect, test } from "vitest";
import { modelServer } from "../support/model-server.ts";
import { scratch } from "../support/scratch.ts";
import { useVendors } from "./support/live.ts";

useVendors("kimi", "opencode");

const KEY = "made-up-api-key";
const SETTINGS = {
  kimi: (url) => ({ KIMI_MODEL_NAME: "small", KIMI_MODEL_API_KEY: KEY, KIMI_MODEL_BASE_URL: url }),
  opencode: (baseURL) => ({
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: "mine/small",
      provider: {
        mine: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: KEY }, models: { small: {} } },
      },
    }),
  }),
};

test.each(Object.keys(SETTINGS))("the real `%s acp` is stopped at a wall", { timeout: 300_000 }, async (command) => {
  const wall = { fail: "quota", inMs: 7_200_000, headers: { "retry-after": "7200" } };
  const server = await modelServer((request) => (request.afterTool ? wall : { shell: "echo half" }));
  const agent = new AcpAgent({ command, args: ["acp"], env: SETTINGS[command](`${server.url}/v1`) });
  const error = await agent.generate({ prompt: "Do it.", rootDir: scratch() }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "AGENT_QUOTA_EXCEEDED", details: { kind: "quota" } });
  expect(server.requests.filter(({ afterTool }) => afterTool)).toHaveLength(1);
});
