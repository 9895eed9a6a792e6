import type { Section } from "./section.ts";

/** The part of a worker's prompt that gives it the sections. Empty if there are none. */
export function sectionsPrompt(sections: readonly Section[]): string {
  if (sections.length === 0) return "";
  return [
    "These sections of the project's architecture documents bear on the issue. Follow them. In your last message, cite each one that shaped the change by its id. Citations are checked.",
    ...sections.map(({ id, heading, text }) => `<section id=${JSON.stringify(id)}>\n${heading}\n\n${text}\n</section>`),
  ].join("\n\n");
}
