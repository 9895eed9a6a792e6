// Takes the place of examples/agents.ts. These speak each vendor's real protocol, to the scripted server.
import { AnthropicAgent, bash, GoogleAgent, OpenAIAgent } from "smithers-orchestrator";

const url = process.env.DEMO_SERVER_URL;
const common = { apiKey: "made-up", tools: { bash } };

export const gemini = new GoogleAgent({ ...common, model: "gemini-3.5-flash", baseURL: url });
export const codex = new OpenAIAgent({ ...common, model: "gpt-5.6-sol", baseURL: `${url}/v1` });
export const claude = new AnthropicAgent({ ...common, model: "claude-fable-5", baseURL: url });
