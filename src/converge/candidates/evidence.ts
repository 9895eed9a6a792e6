// Compares candidates by what the supervisor saw for itself. No I/O.
import { counted } from "../../system/wording.ts";
import { PROOFS } from "../options.ts";
import type { RoundRecord } from "../records.ts";
import { untestedLines } from "../report/untested.ts";
import { RULES } from "../requirements.ts";

/** Less is better. */
interface Measure {
  of(round: RoundRecord): number;
  /** To follow "It has". */
  words(value: number): string;
}

const failed = ({ checks }: RoundRecord) => checks?.verdicts.filter(({ verdict }) => verdict === "fail") ?? [];
const evidenceOf = ({ checks }: RoundRecord) => checks?.evidence;
const FORBIDDEN = [RULES.secrets.id, RULES.testTampering.id];
const forbidden = (round: RoundRecord) =>
  failed(round).filter(({ kind, constraint }) => kind === "protect" || FORBIDDEN.includes(constraint)).length;

const YIELDS = [
  "a change",
  "a question",
  "a forbidden edit",
  "no change",
  "a change that could not be checked",
] as const;

function yieldOf(round: RoundRecord): (typeof YIELDS)[number] {
  const { work, checks } = round;
  if (!checks) return work?.question ? "a question" : "a change that could not be checked";
  if (checks.evidence.filesChanged.length === 0) return "no change";
  return forbidden(round) > 0 ? "a forbidden edit" : "a change";
}

/** The first that tells two candidates apart decides. */
const MEASURES: Measure[] = [
  { of: (round) => YIELDS.indexOf(yieldOf(round)), words: (value) => YIELDS[value] ?? "" },
  { of: forbidden, words: (value) => counted(value, "forbidden edit") },
  {
    of: (round) => failed(round).filter(({ kind }) => kind === "check").length,
    words: (value) => counted(value, "failing check"),
  },
  {
    of: (round) =>
      evidenceOf(round)?.checks.reduce((sum, run) => sum + (run.ok ? 0 : (run.report?.failed ?? 0)), 0) ?? 0,
    words: (value) => counted(value, "failing test"),
  },
  {
    of: (round) =>
      evidenceOf(round)?.withheld?.tests.filter(({ status }) => status === "failed" || status === "not-run").length ??
      0,
    words: (value) => counted(value, "unmet withheld test"),
  },
  { of: (round) => failed(round).length, words: (value) => counted(value, "unmet constraint") },
  { of: ({ checks }) => checks?.edits.length ?? 0, words: (value) => `${counted(value, "edit")} in need of approval` },
  {
    of(round) {
      const { proof } = evidenceOf(round)?.strength ?? {};
      return proof ? -PROOFS.indexOf(proof) : 1;
    },
    words: (value) => (value > 0 ? "no proof" : `the proof "${PROOFS[-value]}"`),
  },
  {
    // A search that failed has not shown that there are none.
    of: ({ checks }) => (checks?.probe && !checks.evidence.untested ? Infinity : untestedLines(checks?.evidence ?? {})),
    words: (value) => (value === Infinity ? "no count of untested lines" : counted(value, "untested line")),
  },
  { of: (round) => evidenceOf(round)?.flags?.length ?? 0, words: (value) => counted(value, "flagged line") },
  { of: linesChanged, words: (value) => counted(value, "changed line") },
];

/** Of a diff that was too long to store, only the stored part counts. */
export function linesChanged(round: RoundRecord): number {
  const files = (evidenceOf(round)?.diff ?? "").split(/^diff --git /m);
  const hunks = files.map((file) => file.slice(Math.max(0, file.indexOf("\n@@")) || file.length));
  return hunks.reduce((sum, text) => sum + (text.match(/^[+-]/gm)?.length ?? 0), 0);
}

const firstDifference = (a: RoundRecord, b: RoundRecord) => MEASURES.find(({ of }) => of(a) !== of(b));

/** Negative if `a` is the better. */
export function byEvidence(a: RoundRecord, b: RoundRecord): number {
  const measure = firstDifference(a, b);
  return measure ? Math.sign(measure.of(a) - measure.of(b)) : 0;
}

/** "0 failing checks, and candidate 2 has 1 failing check". Undefined if the evidence does not tell them apart. */
export function contrast(own: RoundRecord, other: RoundRecord, otherName: string): string | undefined {
  const measure = firstDifference(own, other);
  return measure && `${measure.words(measure.of(own))}, and ${otherName} has ${measure.words(measure.of(other))}`;
}
