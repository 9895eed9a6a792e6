// Makes an agent the worker of a round: it works in the clone, and its output is a commit and a trace.
import type { AgentLike, GenerateArgs } from "../../agents/contract.ts";
import type { Trace } from "../../agents/runtime.ts";
import { inTaskScope } from "../../agents/task-scope.ts";
import { traitsOf } from "../../agents/traits.ts";
import { wrapAgents } from "../../seats/pool.ts";
import { readTrace } from "../../sessions/session-files.ts";
import { clip } from "../../system/clip.ts";
import { ArchitectureDocWatcher } from "../architecture/watcher.ts";
import { type Context, withContext } from "../context.ts";
import type { Work } from "../records.ts";
import type { Round } from "../round.ts";
import { extractEvidenceFromAgentOutput } from "../trace/extract.ts";
import { disputeIn } from "../withheld/dispute.ts";
import { Clone } from "./clone.ts";
import { DISPUTE_FILE, QUESTION_FILE } from "./question.ts";

const LONGEST_MESSAGE = 2_000;

/** The first message is the prompt, which an attempt that resumes the session sends again. */
function messagesIn({ entries }: Trace): string[] {
  const [prompt = "", ...later] = entries.flatMap((entry) => (entry.type === "message" ? entry.text : []));
  return later.filter((text) => !text.startsWith(prompt.slice(0, 200))).map((text) => clip(text, LONGEST_MESSAGE));
}

/** The rung keeps its seat and its errors, so a chain of these fails over and parks as any other does. */
export function workerOf(agent: AgentLike, place: number, read: () => Round): AgentLike {
  return wrapAgents(agent, (each) => asWorker(each, place, read));
}

function asWorker(agent: AgentLike, place: number, read: () => Round): AgentLike {
  function generate(args: GenerateArgs) {
    const round = read();
    for (const text of round.plan.notices) args.onEvent?.({ type: "notice", text });
    return withContext(round.plan, args, (context) => work(context, round, args));
  }

  async function work(context: Context, round: Round, { outputSchema: _, ...args }: GenerateArgs) {
    const { repository } = context;
    const clone = new Clone(context, round);
    const inClone = { ...args, seal: await clone.open(), rootDir: clone.workspace.dir };
    const { sessionId = "", usage } = await inTaskScope(inClone, () => agent.generate(inClone)).catch(async (error) => {
      // The next attempt may be another machine's.
      if (round.plan.remote && !args.abortSignal?.aborted) await clone.save().catch(() => {});
      throw error;
    });
    const question = await clone.note(QUESTION_FILE);
    const dispute = disputeIn(round, await clone.note(DISPUTE_FILE));
    const candidate = await clone.save();
    const trace = readTrace(sessionId);
    const output: Work = {
      ...candidate,
      path: agent.engine === "built-in" ? "A" : "B",
      rung: place,
      worker: { engine: agent.engine ?? trace.workerKind, model: trace.model, seat: trace.seat ?? agent.id },
      sessionId,
      usage,
      trace: extractEvidenceFromAgentOutput(trace, { docs: new ArchitectureDocWatcher({ root: repository.root }) }),
      messages: messagesIn(trace),
      question,
      dispute,
      ignored: await clone.leftOut(),
    };
    return { output, usage, sessionId };
  }
  // Its output is made here, so the model is told of no schema.
  return Object.assign(traitsOf(agent), { supportsNativeStructuredOutput: true, generate });
}
