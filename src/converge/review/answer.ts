import { z } from "zod";

const grounds = {
  reason: z.string().describe("One or two sentences"),
  citations: z
    .array(
      z.object({
        source: z.string().describe("The id of a block, or file:<path>"),
        quote: z.string().describe("A line or a few, copied exactly"),
      }),
    )
    .default([]),
};
const verdict = z.enum(["pass", "fail", "elsewhere"]);

/** What the model writes. Code turns it into a `Review`, and believes none of it unchecked. */
export const answerSchema = z.object({
  verdicts: z.array(z.object({ constraint: z.string().describe("Its id"), ...grounds, verdict })),
  edits: z.array(z.object({ path: z.string(), ...grounds, verdict })).default([]),
  earlierFindings: z.array(z.object({ id: z.string(), ...grounds, status: z.enum(["open", "resolved"]) })).default([]),
  newFindings: z
    .array(
      z.object({ title: z.string(), path: z.string().optional(), ...grounds, severity: z.enum(["serious", "minor"]) }),
    )
    .default([]),
});
export type Answer = z.infer<typeof answerSchema>;
export type Quotation = Answer["verdicts"][number]["citations"][number];
