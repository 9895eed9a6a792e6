import type { ZodType } from "zod";
import type { AttemptEvent, FailureKind, LimitWindow, Usage } from "../records/reports.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import type { Seal } from "../sandbox/seal.ts";

/**
 * Anything that can take a task. It reports failure by throwing: a `SmithersError` says exactly what happened, and any
 * other error is classified by its message.
 */
export interface AgentLike {
  /** Names a custom agent's seat, across the project's runs. */
  id?: string;
  model?: string;
  /** What reports call this kind of agent, such as `claude-code`. Defaults to the class name. */
  engine?: string;
  generate(args: GenerateArgs): Promise<AgentResult>;
  /** Runs once before a run first uses this agent. If it throws, the rung is out until the run is next resumed. */
  preflight?(args: PreflightArgs): void | Promise<void>;
  /** Whose quota this agent spends. Without it, the seat is `id`, or else the agent's place in the run. */
  seat?(): Seat;
  /** Set by a wrapper, so that an agent with neither a seat nor an id is still one seat under all its wrappers. */
  readonly wrappedAgent?: object;
  /** The same agent under `permissions: "read-only"`, in the directory that it is given. A reviewer is run so. */
  readOnly?(): AgentLike;
  /** Set if it works in a directory of its own choice, whatever `rootDir` says. */
  readonly fixedDirectory?: string;
  capabilities?: AgentCapabilities;
  /** In tokens. A rung whose window cannot hold the prompt is passed over. Default: what `models` says. */
  contextWindow?: number;
  /** True if the agent itself tells the model about `outputSchema`. Otherwise the schema is put in the prompt. */
  supportsNativeStructuredOutput?: boolean;
}

/** Whatever has a quota. No field may hold a key. */
export interface Seat {
  /** The harness and its real config directory, or the endpoint and a hash of the key. Never a label. */
  id: string;
  /** What people call it. */
  label: string;
  /** A hash of the options that make two agents on one seat and model fail differently, such as their binary. */
  variant?: string;
}

/** The engine passes every field. They are optional so that an agent can also be called by hand. */
export interface GenerateArgs {
  prompt: string;
  /** The directory to work in. */
  rootDir?: string;
  /** On abort, stop every child process and then reject. */
  abortSignal?: AbortSignal;
  outputSchema?: ZodType;
  taskContext?: TaskContext;
  /** A session id that this seat reported earlier. */
  resumeSession?: string;
  /** Messages sent to the attempt while it runs. Those left unread become the next turn of its session. */
  steering?: AsyncIterable<string>;
  /** Never throws. Every event also counts as a sign of life. */
  onEvent?: (event: AgentEvent) => void;
  /** Reports child processes, so that they can be stopped after a crash. Never throws. */
  onProcess?: (report: ProcessReport) => void;
  /** Child processes should carry this at the start of `SMITHERS_PROCESS_TAG`, for the same purpose. */
  processTag?: string;
  /** Set below a `<Sandbox>`, and where the process requires one. Confine every command so, or throw. */
  sandbox?: SandboxRequest;
  /** `rootDir` stands in for a checkout. Where there is a sandbox, run confined so; an agent that cannot may ignore it. */
  seal?: Seal;
  /** A folder for what the agent keeps of this conversation, where its other calls must not read that. Give it again to resume. */
  transcripts?: string;
}

export type ProcessReport = { phase: "started" | "exited"; pid: number };

export interface PreflightArgs {
  rootDir?: string;
  abortSignal?: AbortSignal;
}

export interface TaskContext {
  runId: string;
  nodeId: string;
  iteration: number;
  /** Counts from 1. */
  attempt: number;
}

export interface AgentResult {
  /** The final answer. Without `output`, JSON is looked for in here. */
  text?: string;
  /** The answer as data, not yet validated. */
  output?: unknown;
  usage?: Usage;
  sessionId?: string;
}

export type { FailureKind, LimitWindow, Usage };
export type AgentEvent = AttemptEvent;

export type Permissions = "read-only" | "workspace-write" | "full";

/** What a harness can do. */
export interface AgentCapabilities {
  /** Its built-in tools, by the harness's own names. */
  tools: readonly string[];
  /** How `mcpServers` reaches it. */
  mcp: "inline-config" | "private-config" | "protocol" | "unsupported";
  skills: boolean;
  structuredOutput: "native" | "prompt";
  /** Whether a message can reach a turn that is running. */
  steering: "mid-turn" | "next-turn" | "none";
  resume: boolean;
  /** `enforced`: the harness or the sandbox stops what the mode forbids. `unconfined`: the work runs, but nothing holds it in. */
  permissions: Record<Permissions, "enforced" | "unconfined" | "unsupported">;
}
