import type { ZodType } from "zod";
import type { AgentLike } from "../agents/contract.ts";
import type { SourceLocation } from "../loader/author-errors.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import type { HumanRequest, RetryPolicy, TaskRun, WorkflowProps } from "./components.ts";
import type { Children } from "./element.ts";

/** One render of a workflow, with its components expanded and its props checked. */
export interface Tree extends Omit<WorkflowProps, "children"> {
  root: GroupNode;
  /** By id, in the order written. */
  tasks: Map<string, TaskNode>;
  loops: Map<string, LoopNode>;
  /** The largest `maxConcurrency` that a group declares. */
  widest: number;
}

export type TreeNode = TaskNode | GroupNode | LoopNode;

export interface GroupNode {
  kind: "sequence" | "parallel";
  label?: string;
  maxConcurrency?: number;
  children: TreeNode[];
}

export interface LoopNode {
  kind: "loop";
  id: string;
  /** The author gave it no id. */
  anonymous: boolean;
  label?: string;
  /** The ids of the loops around it, outermost first. */
  loops: readonly string[];
  until: boolean;
  maxIterations: number;
  failAtMax: boolean;
  skip: boolean;
  body: GroupNode;
  source?: SourceLocation;
}

export interface TaskNode {
  kind: "task";
  id: string;
  label?: string;
  /** Its `kind` prop. */
  storedKind?: string;
  /** The ids of the loops around it, outermost first. */
  loops: readonly string[];
  work: Work;
  /** Only a timer has none. */
  output?: OutputSpec;
  dependencies: readonly Dependency[];
  skip: boolean;
  continueOnFail: boolean;
  irreversible?: string;
  needsApproval: boolean;
  retries: number;
  retryPolicy?: RetryPolicy;
  timeoutMs?: number;
  heartbeatTimeoutMs?: number;
  maxTokens?: number;
  maxCostUsd?: number;
  worktree?: WorktreeSpec;
  sandbox?: SandboxRequest;
  source?: SourceLocation;
}

export interface OutputSpec {
  /** Undefined for a schema that was not given to `createSmithers`. */
  key: string | undefined;
  schema: ZodType;
}

export interface Dependency {
  id: string;
  /** The name under which the task receives the output. Without one, the dependency only orders. */
  name?: string;
  /** The output key that `deps` says the producer writes. */
  key?: string;
}

export type TaskFunction = (deps: Record<string, unknown>, run: TaskRun) => unknown;

export type Work =
  | {
      kind: "agent";
      chain: readonly AgentLike[];
      prompt: Children | TaskFunction;
      maxCorrections?: number;
      waitForQuota?: boolean;
    }
  | { kind: "compute"; run: TaskFunction }
  | { kind: "static"; value: unknown }
  | { kind: "approval"; request: HumanRequest; onDeny: "fail" | "continue" | "skip" }
  | { kind: "question"; prompt: Children; suggestion?: unknown; optional: boolean; command?: readonly string[] }
  | { kind: "timer"; due: { afterMs: number } | { at: number } };

export interface WorktreeSpec {
  path: string;
  branch?: string;
  baseBranch?: string;
  setup?: string;
}

export function childrenOf(node: TreeNode): readonly TreeNode[] {
  if (node.kind === "task") return [];
  return node.kind === "loop" ? [node.body] : node.children;
}

/** How many loops, from the outermost, are around both of two nodes. */
export function sharedDepth(a: readonly string[], b: readonly string[]): number {
  let depth = 0;
  while (depth < a.length && a[depth] === b[depth]) depth++;
  return depth;
}
