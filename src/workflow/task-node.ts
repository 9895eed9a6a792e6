import { type AnyAgent, adoptAgent } from "../agents/adopt.ts";
import type { AgentLike } from "../agents/contract.ts";
import { heartbeatOf } from "../compat/workflows.ts";
import { type SourceLocation, workflowError } from "../loader/author-errors.ts";
import type { SandboxRequest } from "../sandbox/sandbox.ts";
import { parseDuration } from "../system/duration.ts";
import type { ApprovalProps, HumanTaskProps, OutputTarget, TaskProps, TimerProps } from "./components.ts";
import { whyNoDecisionFits } from "./decision.ts";
import { isElement, type Props } from "./element.ts";
import { withSchema } from "./prompt.ts";
import type { SchemaSet } from "./schemas.ts";
import type { Dependency, OutputSpec, TaskFunction, TaskNode, Work, WorktreeSpec } from "./tree.ts";

export type TaskType = "Task" | "Approval" | "HumanTask" | "Timer";
type AnyTaskProps = TaskProps<OutputTarget, Record<string, OutputTarget>>;

/** What a node inherits from the elements around it. */
export interface Surroundings {
  loops: readonly string[];
  skip: boolean;
  worktree?: WorktreeSpec;
  sandbox?: SandboxRequest;
}

const DEFAULT_RETRIES = 2;
const LONGEST_TIMER_MS = 100 * 365 * 86_400_000;
const NO_AGENT =
  "no agent to answer it. Add agent={...}, or replace the prompt with the output itself, as {{ field: value }} or {() => ({ field: value })}";
const NO_AGENTS: readonly AnyAgent[] = [];
const NO_DEPENDENCIES: readonly Dependency[] = [];

// The casts in this file are safe because `checkProps` has passed.
export function taskNode(
  type: TaskType,
  given: Props,
  around: Surroundings,
  schemas: SchemaSet,
  source?: SourceLocation,
): TaskNode {
  const props = given as unknown as AnyTaskProps;
  const work = WORK[type](given as never, given);
  const output = type === "Timer" ? undefined : outputOf(props, schemas);
  if (output && work.kind === "agent") work.prompt = withSchema(work.prompt, output.schema) as typeof work.prompt;
  if (output && work.kind === "approval") checkHoldsDecision(props.id, output);
  const furtherRungs = work.kind === "agent" ? work.chain.length - 1 : 0;
  const retries = props.noRetry || work.kind === "static" ? 0 : props.retries;
  return {
    kind: "task",
    id: props.id,
    label: props.label,
    storedKind: props.kind,
    loops: around.loops,
    work,
    output,
    dependencies: dependenciesOf(props, schemas),
    skip: around.skip || !!props.skipIf,
    continueOnFail: !!props.continueOnFail,
    irreversible: props.irreversible,
    needsApproval: !!props.needsApproval,
    retries: Math.max(0, retries ?? Math.max(DEFAULT_RETRIES, furtherRungs)),
    retryPolicy: props.retryPolicy,
    timeoutMs: props.timeoutMs,
    heartbeatTimeoutMs: heartbeatOf(props),
    maxTokens: props.maxTokens,
    maxCostUsd: props.maxCostUsd,
    worktree: around.worktree,
    sandbox: around.sandbox,
    source,
  };
}

function outputOf({ output, outputSchema }: AnyTaskProps, schemas: SchemaSet): OutputSpec {
  const spec = schemas.resolve(output);
  return outputSchema ? { key: spec.key, schema: schemas.resolve(outputSchema).schema } : spec;
}

function checkHoldsDecision(id: string, { schema }: OutputSpec): void {
  const problem = whyNoDecisionFits(schema);
  if (problem === undefined) return;
  throw workflowError(
    `Approval "${id}" outputs { approved, note, decidedBy, decidedAt }, which its schema cannot hold: ${problem}. Give its output approvalDecisionSchema, make any other field optional (who decided is in decidedBy), or use a <HumanTask> to ask for other data.`,
  );
}

function dependenciesOf({ deps, needs, dependsOn }: AnyTaskProps, schemas: SchemaSet): readonly Dependency[] {
  if (!deps && !needs && !dependsOn) return NO_DEPENDENCIES;
  const producers = new Map(Object.entries(needs ?? {}));
  const read = Object.entries(deps ?? {}).map(([name, target]) => {
    return { id: producers.get(name) ?? name, name, key: schemas.resolve(target).key };
  });
  return [...read, ...[...producers.values(), ...(dependsOn ?? [])].map((id) => ({ id }))];
}

const isList: (value: unknown) => value is readonly unknown[] = Array.isArray;

/** A lone agent has a path of its own because `concat` is slow, and this runs for every task of every render. */
function chainOf(agent: AnyAgent | readonly AnyAgent[], fallbackAgent: AnyAgent | undefined): AgentLike[] {
  if (fallbackAgent === undefined && !isList(agent)) return [adoptAgent(agent)];
  return NO_AGENTS.concat(agent, fallbackAgent ?? NO_AGENTS).map(adoptAgent);
}

const WORK = {
  Task(props: AnyTaskProps, given: Props): Work {
    const { id, children } = props;
    if (children === undefined) throw workflowError(`Task "${id}" is empty. Give it a prompt, a function or a value.`);
    if (props.agent) {
      const chain = chainOf(props.agent, props.fallbackAgent);
      if (chain.length === 0) throw workflowError(`Task "${id}" has an empty chain. Give it at least one agent.`);
      const { maxSchemaRetries: maxCorrections, waitForQuota } = props;
      return { kind: "agent", chain, prompt: props.children as TaskFunction, maxCorrections, waitForQuota };
    }
    if (given.fallbackAgent) throw workflowError(`Task "${id}" has a fallbackAgent but no agent. Add agent={...}.`);
    if (typeof children === "function") return { kind: "compute", run: children as TaskFunction };
    if (isElement(children) || ("agent" in given && (typeof children === "string" || Array.isArray(children)))) {
      const fix = "agent" in given ? "its agent is undefined. Check its name and its import" : NO_AGENT;
      throw workflowError(`Task "${id}" has a prompt, but ${fix}.`);
    }
    return { kind: "static", value: children };
  },

  Approval: ({ request, onDeny = "fail" }: ApprovalProps): Work => ({ kind: "approval", request, onDeny }),

  HumanTask: ({ prompt, suggestion, optional, command }: HumanTaskProps): Work => {
    return { kind: "question", prompt, suggestion, optional: !!optional, command };
  },

  Timer({ id, duration, until }: TimerProps): Work {
    if ((duration === undefined) === (until === undefined)) {
      throw workflowError(`Timer "${id}" needs exactly one of duration and until.`);
    }
    if (until !== undefined) {
      // Date would also guess at forms such as 01/02/2027, and take null or false for 1970.
      const isTime = until instanceof Date || typeof until === "number" || /^\d{4}-\d\d-\d\d/.test(until);
      const at = isTime ? new Date(until).getTime() : Number.NaN;
      if (!Number.isNaN(at)) return { kind: "timer", due: { at } };
      throw workflowError(
        `Timer "${id}": until must be a Date or an ISO time such as 2027-01-31T09:00Z, not "${until}".`,
      );
    }
    const afterMs = typeof duration === "number" ? duration : (parseDuration(String(duration)) ?? Number.NaN);
    if (afterMs >= 0 && afterMs <= LONGEST_TIMER_MS) return { kind: "timer", due: { afterMs } };
    throw workflowError(
      `Timer "${id}": duration must be like 500ms, 30s, 2h or 7d, under 100 years, not "${duration}".`,
    );
  },
};
