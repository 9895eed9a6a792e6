/** A heading of an architecture document, with the text up to the next heading. */
export interface Section {
  /** How it is cited: `docs/architecture.md#rules`. Text above the first heading has the bare path. */
  id: string;
  path: string;
  heading: string;
  text: string;
}

export interface DocCitation {
  /** As the agent wrote it. */
  cited: string;
  /** The id of the section that it names. Without one, the citation is invented. */
  section?: string;
}
