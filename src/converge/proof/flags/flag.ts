// A changed line that may pass the checks without doing the job.

export interface Flag {
  kind: "test-literal" | "detects-tests" | "patches-tests" | "swallowed-error" | "silenced-check";
  path: string;
  /** From 1. */
  line: number;
  /** The code that is meant, cut short. */
  text: string;
  reason: string;
  /** Honest changes so seldom do this that it needs the reviewer's approval. Other flags only inform. */
  guarded?: true;
}

/** What a rule has seen in one file, between two offsets. */
export interface Sighting extends Pick<Flag, "kind" | "reason"> {
  start: number;
  end: number;
  guarded: boolean;
}

export const describeFlag = ({ path, line, reason }: Flag) => `${path}:${line}: ${reason}`;
