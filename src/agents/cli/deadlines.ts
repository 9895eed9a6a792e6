import { formatDuration } from "../../system/duration.ts";
import { SmithersError } from "../../system/errors.ts";
import type { Harness } from "./adapter.ts";
import type { CliAgentOptions } from "./options.ts";

const MINUTE = 60_000;
/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const LIMITS = {
  startup: { option: "startupTimeoutMs", what: "printed nothing in its first" },
  idle: { option: "idleTimeoutMs", what: "was idle for" },
  tool: { option: "toolTimeoutMs", what: "waited on a tool for" },
  total: { option: "timeoutMs", what: "ran for" },
};
type Limit = keyof typeof LIMITS;

/** The time limits of one process. Silence means different things before its first output and while a tool runs. */
export class Deadlines {
  private readonly ms: Record<Limit, number>;
  private readonly total: NodeJS.Timeout;
  private silence: NodeJS.Timeout;
  private ended = false;

  constructor(
    options: CliAgentOptions,
    private readonly harness: Harness,
    private readonly onTimeout: (error: SmithersError) => void,
  ) {
    const idle = options.idleTimeoutMs ?? harness.timeouts?.idle ?? 20 * MINUTE;
    this.ms = {
      startup: options.startupTimeoutMs ?? options.idleTimeoutMs ?? harness.timeouts?.startup ?? 2 * MINUTE,
      idle,
      tool: options.toolTimeoutMs ?? Math.max(idle, 60 * MINUTE),
      total: options.timeoutMs ?? Infinity,
    };
    this.total = this.arm("total");
    this.silence = this.arm("startup");
  }

  /** Output arrived. */
  heard(toolRunning: boolean): void {
    clearTimeout(this.silence);
    if (!this.ended) this.silence = this.arm(toolRunning ? "tool" : "idle");
  }

  end(): void {
    this.ended = true;
    clearTimeout(this.total);
    clearTimeout(this.silence);
  }

  private arm(limit: Limit): NodeJS.Timeout {
    const ms = Math.min(this.ms[limit], LONGEST_TIMER_MS);
    return setTimeout(() => {
      const { option, what } = LIMITS[limit];
      const message = `${this.harness.engine} timed out: it ${what} ${formatDuration(ms)}. To allow more, raise ${option}.`;
      this.onTimeout(new SmithersError("AGENT_TIMEOUT", message, { limit, limitMs: ms }));
    }, ms);
  }
}
