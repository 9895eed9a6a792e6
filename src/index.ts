export { AcpAgent, type AcpAgentOptions } from "./agents/acp/acp-agent.ts";
export { DescribedAgent } from "./agents/acp/described-agent.ts";
export type { AcpDescriptor, AcpLaunch } from "./agents/acp/descriptor.ts";
export type * from "./agents/cli/adapter.ts";
export { BaseCliAgent, type CliDescription } from "./agents/cli/base-cli-agent.ts";
export type * from "./agents/cli/descriptor.ts";
export type { Footprint } from "./agents/cli/footprint.ts";
export type { CliAgentOptions, McpServer } from "./agents/cli/options.ts";
export type * from "./agents/contract.ts";
export { classifyFailure } from "./agents/failures/classify.ts";
export * from "./agents/harnesses/list.ts";
export { models } from "./agents/models/models.ts";
export { AnthropicAgent } from "./agents/providers/anthropic/provider.ts";
export { GoogleAgent } from "./agents/providers/google/provider.ts";
export { OpenAIAgent, type OpenAIAgentOptions } from "./agents/providers/openai/provider.ts";
export type * from "./agents/runtime.ts";
export { runtimeAgent } from "./agents/runtime-agent.ts";
export { resolveSdkModel } from "./agents/sdk/language-model.ts";
export type { SdkAgentOptions } from "./agents/sdk/options.ts";
export type { FileChange, TraceEntry, TraceEvent } from "./agents/trace.ts";
export { type RuntimeDefinition, registerRuntime } from "./catalog/registry.ts";
export { accountAgent } from "./catalog/resolve.ts";
export { CodingAgent } from "./coding-agent/coding-agent.ts";
export type * from "./coding-agent/contract.ts";
export type { CodingAgentOptions } from "./coding-agent/options.ts";
export { type ApplyPatchOptions, applyPatch, type PatchedFile } from "./coding-agent/patch/apply-patch.ts";
export { mdxPlugin } from "./compat/mdx-plugin.ts";
export type { DocCitation, Section } from "./converge/architecture/sections.ts";
export { type ArchitectureDocOptions, ArchitectureDocWatcher } from "./converge/architecture/watcher.ts";
export { Converge, type ConvergeOutput, type ConvergeProps } from "./converge/converge.ts";
export type { ConvergeOptions, Proof } from "./converge/options.ts";
export type {
  CandidateResult,
  ConvergeResult,
  IssueAction,
  IssueResult,
  IssueStanding,
  IssueState,
  RoundResult,
} from "./converge/report/result.ts";
export {
  type Finding,
  type Review,
  type ReviewRequest,
  reviewSchema,
  type Verdict,
} from "./converge/review/contract.ts";
export { ReviewerAgent, type ReviewerOptions } from "./converge/review/reviewer-agent.ts";
export { SmithersSupervisor, type SupervisorOptions, type SupervisorResult } from "./converge/supervisor.ts";
export type { TestReport, TraceEvidence } from "./converge/trace/evidence.ts";
export { extractEvidenceFromAgentOutput } from "./converge/trace/extract.ts";
export { createSmithers } from "./create-smithers.ts";
export { type RunOptions, type RunResult, runWorkflow } from "./engine/run-workflow.ts";
export type { RunEvent } from "./records/events.ts";
export type { Budget, RunStatus } from "./records/runs.ts";
export { requireSandbox } from "./sandbox/consent.ts";
export { type SandboxRequest, sandboxProblem } from "./sandbox/sandbox.ts";
export type { Seal } from "./sandbox/seal.ts";
export type { AccountAgentOptions } from "./seats/account-agent.ts";
export { createInferenceConfig, type InferenceConfig, type InferenceOptions } from "./seats/inference/catalog.ts";
export type { ModelHandle } from "./seats/inference/model-handle.ts";
export { type SeatPoolOptions, seatPool } from "./seats/pool.ts";
export { agentRuntime } from "./sessions/agent-runtime.ts";
export { findRuntime, registeredRuntimes, session } from "./sessions/operations.ts";
export { SmithersError } from "./system/errors.ts";
export * from "./tools/index.ts";
export * from "./workflow/components.ts";
export * from "./workflow/composites.ts";
export { type Ctx, useCtx } from "./workflow/context.ts";
export type { WorkflowDefinition } from "./workflow/definition.ts";
export { type Children, createElement, Fragment, type WorkflowElement } from "./workflow/element.ts";
export { approvalDecisionSchema } from "./workflow/factory.ts";
export { loadWorkflow } from "./workflow/loader.ts";
