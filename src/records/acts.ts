// What people have done to a run. Like its other records, these are stored: a field may be added, but never changed.

/** Who asked for something. */
export interface Signature {
  by: string;
  /** ISO 8601. A request may wait for hours before it is carried out. */
  at: string;
  /** Missing for the command line and for programs. The dashboard's is `http`. */
  via?: "http" | "mcp";
}

export interface Act extends Signature {
  kind: "approve" | "deny" | "answer" | "steer" | "send" | "retry" | "resume" | "cancel";
  /** The task that it was for, if it was for one. */
  task?: { nodeId: string; iteration: number };
  /** A note, a message, or an answer as JSON. A long one is cut. */
  said?: string;
}
