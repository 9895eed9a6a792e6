// What an `Approval` outputs, and whether its schema can hold that.
import type { core, ZodType } from "zod";
import { describeIssues } from "./schemas.ts";

export interface Decision {
  approved: boolean;
  note?: string;
  decidedBy: string;
  decidedAt: string;
}

/**
 * The forms in which a decision is offered to a schema, fullest first. Authors write that schema themselves, with a note
 * that is nullable, optional or neither, and perhaps strictly.
 */
export function spellingsOf({ note, ...decision }: Decision): object[] {
  const { approved } = decision;
  const given = note === undefined ? {} : { note };
  return [
    { ...decision, note: note ?? null },
    { ...decision, ...given },
    { ...decision, note: note ?? "" },
    { approved, ...given },
    { approved },
  ];
}

const SAMPLE = { approved: true, decidedBy: "someone", decidedAt: "2030-01-01T00:00:00.000Z" };
const SAMPLES = [...spellingsOf({ ...SAMPLE, note: "A note." }), ...spellingsOf(SAMPLE)];
/** Every render asks again. */
const known = new WeakMap<ZodType, string | undefined>();

/** Why no approval could fit `schema`, whoever gave it and with whatever note. Undefined if one might. */
export function whyNoDecisionFits(schema: ZodType): string | undefined {
  if (!known.has(schema)) known.set(schema, tryOut(schema));
  return known.get(schema);
}

function tryOut(schema: ZodType): string | undefined {
  let problem: string | undefined;
  try {
    for (const sample of SAMPLES) {
      const { error } = schema.safeParse(sample);
      if (!error || error.issues.every(dependsOnTheReply)) return undefined;
      problem ??= describeIssues(error);
    }
  } catch {
    // An async refinement cannot run in a render, so the reply itself will tell.
    return undefined;
  }
  return problem;
}

/** A real reply may meet a rule that the sample does not, such as a list of who may decide. */
function dependsOnTheReply(issue: core.$ZodIssue): boolean {
  const [field] = issue.path;
  if (field === "note" || field === "decidedBy") return issue.code !== "invalid_type";
  if (issue.code === "invalid_union") return issue.errors.some((issues) => issues.every(dependsOnTheReply));
  return issue.code === "custom";
}
