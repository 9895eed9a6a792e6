export { type ModelServer, startModelServer } from "./model-server.ts";
export type { ModelFormat, ModelMessage, ModelReply, ModelRequest, ModelScript, ModelStep } from "./script.ts";
export { type AgentStep, quotaWall, type ScriptedAgent, scriptedAgent } from "./scripted-agent.ts";
