import type { Command } from "commander";

export interface TemporalFlag {
  /** HOST:PORT. */
  temporal?: string;
}

export function addTemporalFlag(command: Command): Command {
  return command
    .option("--temporal <host:port>", "use the runs of this Temporal server (default: SMITHERS_TEMPORAL)")
    .hook("preAction", () => {
      command.setOptionValue(
        "temporal",
        command.getOptionValue("temporal") ?? (process.env.SMITHERS_TEMPORAL?.trim() || undefined),
      );
    });
}
