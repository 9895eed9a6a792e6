import { type AnyAgent, adoptAgent } from "../../agents/adopt.ts";
import type {
  AgentEvent,
  AgentLike,
  AgentResult,
  GenerateArgs,
  PreflightArgs,
  Seat,
  Usage,
} from "../../agents/contract.ts";
import { readFailure } from "../../agents/failures/failure.ts";
import { contextWindowOf } from "../../agents/models/models.ts";
import { generateValidated } from "../../agents/structured/generate-validated.ts";
import { inTaskScope } from "../../agents/task-scope.ts";
import { engineOf } from "../../agents/traits.ts";
import { addUsage } from "../../agents/usage.ts";
import { wrapAgents } from "../../seats/pool.ts";
import { SmithersError } from "../../system/errors.ts";
import { type Answer, answerSchema } from "./answer.ts";
import { flawsOf, judge, refusal } from "./barrier.ts";
import type { Review, ReviewRequest } from "./contract.ts";
import { partsOf } from "./diff.ts";
import { promptFor, shownOf } from "./prompt.ts";
import { Sources } from "./sources.ts";
import { inReviewWorkspace } from "./workspace.ts";

/** A function is called for each attempt, so that a large diff need not be stored with the run. */
export type RequestSource = ReviewRequest | ((args: GenerateArgs) => ReviewRequest | Promise<ReviewRequest>);

export interface ReviewerOptions {
  /** Who reads the change. A CLI agent or the built-in one runs read-only, whatever its own `permissions`. */
  agent: AnyAgent;
  /** What to review when it runs as the agent of a task. */
  request?: RequestSource;
  /** The size of one request, in characters. Default: about half of the agent's window, and at most 240,000. */
  maxRequestLength?: number;
}

const MOST = { requestLength: 240_000, parts: 50, corrections: 2 };
/** Half of the window, at three characters to a token. The rest is for the harness, the files it reads and the answer. */
const CHARACTERS_PER_WINDOW_TOKEN = 1.5;
const LEAST_ROOM = 1_000;
/** For the schema, and for the faults of a first answer. */
const RESERVE = 4_000;

/** Has an agent judge a change, and checks what it says. In a chain, it spends that agent's seat and fails as it fails. */
export class ReviewerAgent implements AgentLike {
  readonly id?: string;
  readonly wrappedAgent: object;
  readonly model?: string;
  readonly engine: string;
  readonly seat?: () => Seat;
  readonly capabilities: NonNullable<AgentLike["capabilities"]>;
  readonly supportsNativeStructuredOutput = true;
  readonly #agent: AgentLike;
  readonly #options: ReviewerOptions;

  constructor(options: ReviewerOptions) {
    const given = adoptAgent(options?.agent);
    const agent = given.readOnly?.() ?? given;
    this.#agent = agent;
    this.#options = options;
    this.id = agent.id;
    this.wrappedAgent = given.wrappedAgent ?? given;
    this.model = agent.model;
    this.engine = engineOf(agent);
    this.seat = agent.seat?.bind(agent);
    this.capabilities = {
      tools: [],
      mcp: "unsupported",
      skills: false,
      permissions: { "read-only": "unconfined", "workspace-write": "unconfined", full: "enforced" },
      ...agent.capabilities,
      structuredOutput: "native",
      // What a person sends to the run is meant for the worker, and each part is a conversation of its own.
      steering: "none",
      resume: false,
    };
  }

  /** The same reviewer, for another request. */
  with(request: RequestSource): ReviewerAgent {
    return new ReviewerAgent({ ...this.#options, request });
  }

  async preflight(args: PreflightArgs): Promise<void> {
    await this.#agent.preflight?.(args);
  }

  /** For a task, whose output is the `Review`. Every failure is thrown as it came, so that the next rung gets its turn. */
  async generate(args: GenerateArgs): Promise<AgentResult & { output: Review }> {
    const { request } = this.#options;
    if (!request) {
      throw new SmithersError(
        "AGENT_CONFIG_INVALID",
        "This ReviewerAgent has nothing to review. Give it a `request`, or pass it to <Converge> as the reviewer.",
      );
    }
    const asked = typeof request === "function" ? await request(args) : request;
    const { abortSignal, processTag } = args;
    return inReviewWorkspace(asked, { abortSignal, processTag }, async (folders) => {
      const sources = new Sources(asked);
      const calls = new ReviewCalls(this.#agent, { ...args, ...folders }, sources);
      for (let size = this.#requestLength(); ; size = Math.floor(Math.min(size, calls.lastLength) / 2)) {
        const plan = planOf(asked, sources, size);
        try {
          return { output: await reviewParts(asked, sources, plan, calls), usage: calls.usage };
        } catch (error) {
          // Its window is smaller than we were told.
          if (readFailure(error).kind !== "context") throw error;
        }
      }
    });
  }

  /** Outside a workflow. A failure comes back as a review that says no. Only a quota wall and an abort are thrown. */
  async review(request: ReviewRequest, args: Omit<GenerateArgs, "prompt"> = {}): Promise<Review> {
    try {
      return (await this.with(request).generate({ ...args, prompt: "" })).output;
    } catch (error) {
      const { kind, message } = readFailure(error);
      if (args.abortSignal?.aborted || kind === "quota" || kind === "rate-limit") throw error;
      return refusal(request, message);
    }
  }

  #requestLength(): number {
    const window = this.#agent.contextWindow ?? contextWindowOf(this.model) ?? Infinity;
    const usual = Math.min(MOST.requestLength, Math.floor(window * CHARACTERS_PER_WINDOW_TOKEN));
    return this.#options.maxRequestLength ?? usual;
  }
}

/** A chain of agents, pools or reviewers as the `agent` of a review task. */
export function reviewersFor(chain: readonly AnyAgent[], request: RequestSource): AgentLike[] {
  const reviewerOf = (agent: AgentLike) =>
    agent instanceof ReviewerAgent ? agent.with(request) : new ReviewerAgent({ agent, request });
  return chain.map((agent) => wrapAgents(adoptAgent(agent), reviewerOf));
}

/** Throws as a full context does, which puts this rung out and leaves the task to one with a larger window. */
function planOf(request: ReviewRequest, sources: Sources, size: number) {
  const tooLarge = (problem: string) => new SmithersError("AGENT_FAILED", problem, { kind: "context" });
  const prompt = promptFor(request, sources, size);
  const room = size - RESERVE - prompt({ shown: [], number: 1, of: 2 }).length;
  if (room < LEAST_ROOM) {
    throw tooLarge(
      `The issue and its evidence leave no room for the diff in a request of ${size} characters. Use a reviewer with a larger context window.`,
    );
  }
  const parts = partsOf(shownOf(request, sources), room);
  if (parts.length > MOST.parts) {
    throw tooLarge(
      `The diff would take ${parts.length} requests to review, and the limit is ${MOST.parts}. Keep generated files out of the change, or split the issue.`,
    );
  }
  return { prompt, parts };
}

async function reviewParts(
  request: ReviewRequest,
  sources: Sources,
  { prompt, parts }: ReturnType<typeof planOf>,
  calls: ReviewCalls,
): Promise<Review> {
  const answers: Answer[] = [];
  for (const [index, shown] of parts.entries()) {
    const part = { shown, number: index + 1, of: parts.length };
    const first = await calls.ask(prompt(part));
    const paths = new Set(shown.map(({ path }) => path));
    const flaws = flawsOf(first, request, sources, { paths, only: parts.length === 1 });
    // A misquote is the reviewer's slip, and asking again costs less than a round of the worker's.
    answers.push(flaws.length > 0 ? keepingObjections(first, await calls.ask(prompt(part, flaws))) : first);
  }
  return judge(request, sources, answers);
}

/** The second answer may mend a "yes", but not take back a "no". */
function keepingObjections(first: Answer, second: Answer): Answer {
  return {
    verdicts: [...first.verdicts.filter(({ verdict }) => verdict === "fail"), ...second.verdicts],
    edits: [...first.edits.filter(({ verdict }) => verdict === "fail"), ...second.edits],
    earlierFindings: [...first.earlierFindings.filter(({ status }) => status === "open"), ...second.earlierFindings],
    newFindings: [...first.newFindings, ...second.newFindings],
  };
}

/** The requests of one review, which the task sees as one call with a running total. */
class ReviewCalls {
  usage: Usage | undefined;
  lastLength = Infinity;

  constructor(
    private readonly agent: AgentLike,
    private readonly args: GenerateArgs,
    private readonly sources: Sources,
  ) {}

  async ask(prompt: string): Promise<Answer> {
    const before = this.usage;
    const onEvent = (event: AgentEvent) => {
      if (event.type === "usage") {
        this.usage = addUsage(before, event.usage);
        this.args.onEvent?.({ type: "usage", usage: this.usage });
      } else if (event.type !== "session") this.args.onEvent?.(event);
    };
    const afresh = { resumeSession: undefined, steering: undefined };
    const args = { ...this.args, prompt, outputSchema: answerSchema, ...afresh, onEvent };
    this.lastLength = prompt.length;
    const { output } = await inTaskScope(args, () => generateValidated(this.agent, args, MOST.corrections));
    const answer = answerSchema.parse(output);
    await this.sources.load(answer, { abortSignal: args.abortSignal, processTag: args.processTag });
    return answer;
  }
}
