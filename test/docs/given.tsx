// What the docs' samples may use without declaring it. The samples' test makes each export a global.
import { createSmithers } from "smithers-orchestrator";
import { scriptedAgent } from "smithers-orchestrator/testing";
import { z } from "zod";

export { anthropic } from "@ai-sdk/anthropic";
export { ToolLoopAgent } from "ai";
export * from "smithers-orchestrator";
export * from "smithers-orchestrator/testing";

const summary = () => z.object({ summary: z.string() });
export const { outputs } = createSmithers({ plan: summary(), fix: summary(), review: summary() });
export const [claude, codex, gemini] = [scriptedAgent("Done."), scriptedAgent("Done."), scriptedAgent("Done.")];
export const key = "made-up-key";
export const input = { bug: "Totals are a cent short" };
export const ctx = { input };
export const signal = new AbortController().signal;
export const onProgress = () => {};
export const rootDir = ".";
/** Git's empty tree. */
export const tree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
export const diff = "";
