import { z } from "zod";

/** Something that must hold of a change. Ids are unique within an issue: `check-1`, `statement-2`, `protect-1`. */
const constraintSchema = z.discriminatedUnion("kind", [
  /** A command that must pass. `proposedFrom` names the file that suggested it, if the user gave no check. */
  z.object({ kind: z.literal("check"), id: z.string(), command: z.string(), proposedFrom: z.string().optional() }),
  /** For the reviewer to judge. */
  z.object({ kind: z.literal("statement"), id: z.string(), text: z.string() }),
  /** Paths that the change must leave alone. */
  z.object({ kind: z.literal("protect"), id: z.string(), glob: z.string() }),
]);
export type Constraint = z.infer<typeof constraintSchema>;
export type Statement = Extract<Constraint, { kind: "statement" }>;

/** The statement that every reviewed issue has. */
export const DOES_WHAT_IS_ASKED: Statement = {
  kind: "statement",
  id: "issue",
  text: "The change does what the issue asks",
};

export const issueSchema = z.object({
  /** Unique within a run, and safe in a branch name, a path and a task id. */
  id: z.string(),
  title: z.string(),
  /** All that the person wrote, without front matter. */
  body: z.string(),
  /** The change's own author wrote it, so it is a claim, and allows nothing. */
  byAuthor: z.boolean().optional(),
  /** The file that it was read from. */
  file: z.string().optional(),
  /** The forge's issue that it was read from. */
  source: z.object({ number: z.number(), url: z.string() }).optional(),
  /** A command that prepares a fresh checkout for the checks. */
  setup: z.string().optional(),
  constraints: z.array(constraintSchema),
  /** The ids of the issues in this run whose result it starts from. */
  dependsOn: z.array(z.string()).optional(),
  /** Stands for what its file asks, so that a later run knows it again. */
  digest: z.string().optional(),
});
export type Issue = z.infer<typeof issueSchema>;
