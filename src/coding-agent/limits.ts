// When a run must stop although the model would go on.
import { createHash } from "node:crypto";
import type { Usage } from "../agents/contract.ts";
import { addUsage } from "../agents/usage.ts";
import { clip } from "../system/clip.ts";
import { SmithersError } from "../system/errors.ts";
import type { CodingAgentOptions } from "./options.ts";

const MAX_TURNS = 500;
const MAX_REPEATS = 8;
const MAX_MALFORMED = 4;
/** Room for several commands that take turns. */
const COMMANDS_REMEMBERED = 32;

/** What one run has used up. */
export class Limits {
  usage: Usage | undefined;
  #turns = 0;
  #malformed = 0;
  #recent: string[] = [];
  #repeated = { cmd: "", times: 0 };

  constructor(private readonly options: CodingAgentOptions) {}

  /** Called before each turn, so a run can go over by one. */
  check(): void {
    const {
      maxTurns = MAX_TURNS,
      maxTokens = Infinity,
      maxCostUsd = Infinity,
      maxRepeats = MAX_REPEATS,
    } = this.options;
    const { inputTokens = 0, outputTokens = 0, costUsd = 0 } = this.usage ?? {};
    const { cmd, times } = this.#repeated;
    if (this.#turns >= maxTurns) throw reached("maxTurns", `${maxTurns} turns`);
    if (inputTokens + outputTokens >= maxTokens) throw reached("maxTokens", `${maxTokens} tokens`);
    if (costUsd >= maxCostUsd) throw reached("maxCostUsd", `$${maxCostUsd}`);
    if (times > 1 && times >= maxRepeats) {
      const problem = `The model is stuck: it ran one command ${times} times with the same result (${clip(cmd, 200)}).`;
      throw stop("maxRepeats", `${problem} Give it a hint, or use another model.`);
    }
    if (this.#malformed >= MAX_MALFORMED) {
      const problem = `The model's last ${MAX_MALFORMED} replies had neither a usable tool call nor an answer.`;
      throw stop(
        "malformed",
        `${problem} Use a model that can call tools, or raise maxOutputTokens if they were cut off.`,
      );
    }
  }

  spend(usage: Usage): void {
    this.usage = addUsage(this.usage, usage);
  }

  countTurn(usable: boolean): void {
    this.#turns++;
    this.#malformed = usable ? 0 : this.#malformed + 1;
  }

  /** How many times a command has now given this result. */
  countCommand(cmd: string, output: string): number {
    // Test runners print how long they took, and a long output names a new file each time.
    const steady = output.replace(/\b\d+\.\d+|\b\d+ ?m?s\b|output-\d+/g, "");
    const digest = createHash("sha1").update(`${cmd.trim()}\0${steady}`).digest("base64");
    this.#recent = [...this.#recent.slice(1 - COMMANDS_REMEMBERED), digest];
    const times = this.#recent.filter((one) => one === digest).length;
    if (times >= this.#repeated.times) this.#repeated = { cmd, times };
    return times;
  }

  /** A file has changed or the user has spoken, so an old command may be worth another try. */
  progress(): void {
    this.#recent = [];
    this.#repeated = { cmd: "", times: 0 };
  }
}

function reached(limit: string, amount: string): SmithersError {
  return stop(limit, `The agent reached its limit of ${amount} before it finished. Raise ${limit}, or split the task.`);
}

/** The kind is given so that the engine does not take "limit" for a quota wall. */
function stop(limit: string, message: string): SmithersError {
  return new SmithersError("AGENT_FAILED", message, { kind: "other", limit });
}
