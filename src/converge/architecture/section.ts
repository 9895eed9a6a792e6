import { z } from "zod";

/** A heading of an architecture document, with the text up to the next heading. */
export const sectionSchema = z.object({
  /** How it is cited: `docs/architecture.md#rules`. Text above the first heading has the bare path. */
  id: z.string(),
  path: z.string(),
  heading: z.string(),
  text: z.string(),
});
export type Section = z.infer<typeof sectionSchema>;

export const docCitationSchema = z.object({
  /** As the agent wrote it. */
  cited: z.string(),
  /** The id of the section that it names. Without one, the citation is invented. */
  section: z.string().optional(),
});
export type DocCitation = z.infer<typeof docCitationSchema>;
