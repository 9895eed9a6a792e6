import { z } from "zod";
import { docCitationSchema } from "../architecture/section.ts";

/** What a test runner printed. If a command ran several, the counts are their sums and `runner` is the first. */
export const testReportSchema = z.object({
  runner: z.enum(["node:test", "vitest", "jest", "pytest", "go test", "cargo test"]),
  passed: z.number(),
  /** Includes files and packages that did not load. */
  failed: z.number(),
  /** Includes todo, ignored, deselected and expected failures. */
  skipped: z.number(),
  /** Only those that it named: most runners name passing tests only when verbose. */
  tests: z.array(z.object({ name: z.string(), status: z.enum(["passed", "failed", "skipped"]) })),
});
export type TestReport = z.infer<typeof testReportSchema>;

export const fileChangeSchema = z.object({ path: z.string(), kind: z.enum(["add", "update", "delete"]) });
export type FileChange = z.infer<typeof fileChangeSchema>;

const commandRunSchema = z.object({
  command: z.string(),
  /** Absent if the trace ends before the command does. */
  ok: z.boolean().optional(),
  /** The start and the end of it. */
  output: z.string(),
});
export type CommandRun = z.infer<typeof commandRunSchema>;

/** What a worker's trace shows. The worker controls all of it, so it proves nothing. */
export const traceEvidenceSchema = z.object({
  filesChanged: z.array(fileChangeSchema),
  tests: z.array(commandRunSchema.extend({ report: testReportSchema.optional() })),
  lint: z.array(commandRunSchema),
  build: z.array(commandRunSchema),
  docCitations: z.array(docCitationSchema),
  toolCalls: z.number(),
  turns: z.number(),
  /** Its last message. */
  summary: z.string(),
});
export type TraceEvidence = z.infer<typeof traceEvidenceSchema>;

/** What the supervisor saw for itself. */
export interface Observed {
  /** From git, against the base. */
  filesChanged: readonly { path: string }[];
  /** On the candidate commit. */
  checks: readonly { command: string; ok: boolean; report?: TestReport }[];
}

export const contradictionSchema = z.object({ claim: z.string(), fact: z.string() });
export type Contradiction = z.infer<typeof contradictionSchema>;
