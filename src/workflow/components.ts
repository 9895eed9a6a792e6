import type { input, output } from "zod";
import type { AnyAgent } from "../agents/adopt.ts";
import type { TaskContext } from "../agents/contract.ts";
import type { PortedTaskProps } from "../compat/workflows.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import type { Children, WorkflowElement } from "./element.ts";
import type { Schema } from "./schemas.ts";

/** `outputs.<key>`, or the key itself. */
export type OutputTarget = Schema | string;
export type OutputOf<Target> = Target extends Schema ? output<Target> : Record<string, unknown>;
type AnswerFor<Target> = Target extends Schema ? input<Target> : Record<string, unknown>;
type DepTargets = Record<string, OutputTarget>;
type NoDeps = Record<never, OutputTarget>;
type DepValues<Deps> = { [Name in keyof Deps]: OutputOf<Deps[Name]> };

export interface RetryPolicy {
  backoff?: "fixed" | "linear" | "exponential";
  initialDelayMs?: number;
}

/** The second argument of a task's function. */
export interface TaskRun extends TaskContext {
  /** The run's directory, or the enclosing `Worktree`. */
  rootDir: string;
  /** What the enclosing `Sandbox` asks for. The function itself is not confined. */
  sandbox?: SandboxRequest;
  abortSignal: AbortSignal;
  /** A sign of life, for `heartbeatTimeoutMs`. */
  heartbeat(): void;
  /** Says what the task is doing, to whoever follows the run. It is a sign of life too. */
  progress(text: string): void;
  /** Adds a piece of work that has just ended to the run's trace, if one is sent. `startedAt` is in epoch milliseconds. */
  span(work: {
    name: string;
    startedAt: number;
    failed?: boolean;
    attributes?: Record<string, string | number | boolean | undefined>;
  }): void;
  /** On a cluster, keeps the rest of the run on this machine. The user is shown the reason. */
  stayHere(reason: string): void;
}

interface Skippable {
  skipIf?: boolean;
}

export interface WorkflowProps {
  name: string;
  /** Stored with the run when it starts. Kinds that begin with `smithers:` are those of the built-in workflows. */
  kind?: string;
  /** A reason to keep a cluster's run on the machine that starts it. */
  stayHere?: string;
  children?: Children;
}

export interface GroupProps extends Skippable {
  id?: string;
  label?: string;
  children?: Children;
}

interface StepProps extends Skippable {
  id: string;
  label?: string;
  /** Stored with the task, so that a program can find tasks of one kind whatever their ids. */
  kind?: string;
  /** Ids to wait for. */
  dependsOn?: readonly string[];
  /** Ids to wait for, by name. A name that `deps` also has says which task that output comes from. */
  needs?: Record<string, string>;
  /** The author's own notes. */
  meta?: Record<string, unknown>;
}

interface CommonTaskProps<Output, Deps> extends StepProps, PortedTaskProps {
  output: Output;
  /** Validates the answer in place of `output`'s own schema. */
  outputSchema?: Schema;
  /** Outputs to wait for and receive, by task id. */
  deps?: Deps;
  /** Further attempts after genuine failures. Default: 2, or one per further rung if that is more. */
  retries?: number;
  noRetry?: boolean;
  retryPolicy?: RetryPolicy;
  timeoutMs?: number;
  /** How long an attempt may show no sign of life, unless a tool call is in flight. */
  heartbeatTimeoutMs?: number;
  /** An attempt that goes over either of these is stopped, and the chain moves on. */
  maxTokens?: number;
  maxCostUsd?: number;
  continueOnFail?: boolean;
  /** Why it cannot be undone. Once it has finished, a retry that would discard its output is refused with these words. */
  irreversible?: string;
  needsApproval?: boolean;
}

type TaskFunction<Deps, Result> = (deps: DepValues<Deps>, run: TaskRun) => Result | Promise<Result>;

interface AgentTaskProps<Deps> {
  /** One agent, or a chain in order of preference. */
  agent: AnyAgent | readonly AnyAgent[];
  fallbackAgent?: AnyAgent;
  /** How often an agent is asked to correct an answer that does not fit, within one attempt. Default: 3. */
  maxSchemaRetries?: number;
  /** With `false`, the task fails where it would wait because all its agents are out of quota. */
  waitForQuota?: boolean;
  children: Children | TaskFunction<Deps, Children>;
}

interface ComputeTaskProps<Output, Deps> {
  agent?: undefined;
  children: AnswerFor<Output> | TaskFunction<Deps, AnswerFor<Output>>;
}

export type TaskProps<Output = OutputTarget, Deps = NoDeps> = CommonTaskProps<Output, Deps> &
  (AgentTaskProps<NoInfer<Deps>> | ComputeTaskProps<NoInfer<Output>, NoInfer<Deps>>);

export interface ParallelProps extends GroupProps {
  /** The most tasks below this group that run at once. */
  maxConcurrency?: number;
}

export interface BranchProps extends Skippable {
  if: unknown;
  then: Children;
  else?: Children;
}

export interface LoopProps extends GroupProps {
  /** Checked before every iteration, the first included. */
  until?: unknown;
  /** Default: 5. `Infinity` works. */
  maxIterations?: number;
  onMaxReached?: "return-last" | "fail";
}

export interface HumanRequest {
  title: string;
  summary?: string;
  metadata?: Record<string, unknown>;
}

interface HumanStepProps<Output> extends StepProps {
  output: Output;
  outputSchema?: Schema;
  /** The task fails if nobody has replied by then. */
  timeoutMs?: number;
  continueOnFail?: boolean;
}

export interface ApprovalProps extends HumanStepProps<OutputTarget> {
  request: HumanRequest;
  /** The only mode there is. */
  mode?: "approve";
  /** Default: `fail`. */
  onDeny?: "fail" | "continue" | "skip";
}

export interface HumanTaskProps<Output = OutputTarget> extends HumanStepProps<Output> {
  prompt: Children;
  /** The answer that `approve` gives. */
  suggestion?: AnswerFor<NoInfer<Output>>;
  /** With no suggestion, `approve` skips the task. */
  optional?: boolean;
  /** The arguments of a `smithers` command that people are shown in place of `smithers answer`. */
  command?: readonly string[];
}

export type TimerProps = StepProps &
  ({ duration: string | number; until?: undefined } | { until: string | Date; duration?: undefined });

export interface WorktreeProps extends GroupProps {
  /** Relative to the run's directory. */
  path: string;
  branch?: string;
  baseBranch?: string;
  /** A shell command that runs once in the new worktree. */
  setup?: string;
}

export interface SandboxProps extends GroupProps, SandboxRequest {}

/** The renderer knows a primitive by its capitalised name, which JSX cannot produce as a string. */
const primitive = (type: string, props: object): WorkflowElement => ({ type, props: { ...props }, source: undefined });

/** The root. Its children run in order. */
export const Workflow = (props: WorkflowProps) => primitive("Workflow", props);
export const Sequence = (props: GroupProps) => primitive("Sequence", props);
export const Parallel = (props: ParallelProps) => primitive("Parallel", props);
/** Only the chosen side is part of the tree. */
export const Branch = (props: BranchProps) => primitive("Branch", props);
export const Loop = (props: LoopProps) => primitive("Loop", props);
export const Ralph = Loop;
/** Its children run in order, in a git worktree of their own. */
export const Worktree = (props: WorktreeProps) => primitive("Worktree", props);
/** Its children run in order, and their agents are confined. */
export const Sandbox = (props: SandboxProps) => primitive("Sandbox", props);

/** A prompt for an agent, a function to compute, or a static value. */
export const Task = <Output extends OutputTarget, Deps extends DepTargets = NoDeps>(props: TaskProps<Output, Deps>) =>
  primitive("Task", props);
/** Waits for `smithers approve` or `smithers deny`, and outputs the decision. */
export const Approval = (props: ApprovalProps) => primitive("Approval", props);
/** Waits for `smithers answer`. */
export const HumanTask = <Output extends OutputTarget>(props: HumanTaskProps<Output>) => primitive("HumanTask", props);
export const Timer = (props: TimerProps) => primitive("Timer", props);
