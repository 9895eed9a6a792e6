// What the search for code that no test needs has found.

/** Lines of a file as the change has it, counted from 1. */
export interface Place {
  path: string;
  line: number;
  endLine: number;
}

/** The checks still pass with `replacement` in the place of `code`. Of a long one, only the start is kept. */
export interface UntestedPart extends Place {
  /** A hunk was undone, a statement was removed, or a line was mutated. */
  kind: "undo" | "remove" | "mutate";
  code: string;
  replacement: string;
}

export interface Probes {
  noticed: number;
  /** These did not compile, or only a linter, a formatter or a type checker rejected them. */
  inconclusive: number;
  notTried: number;
  /** Where the first of those are. */
  notTriedIn: Place[];
  budgetMs: number;
  durationMs: number;
  /** Why the search did not begin, or ended before its budget did. */
  problem?: string;
}

export interface Untested {
  untested: UntestedPart[];
  probes: Probes;
}
