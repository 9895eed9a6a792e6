// A repository's template for pull requests. What it asks that we can answer is filled in, and its boxes are left for
// a person to tick.
import { startOf } from "../../system/clip.ts";
import { frontMatterLength, linesOf, tokensOf } from "../issues/markdown.ts";
import type { Repository } from "../repository.ts";

const LONGEST = 10_000;
/** In the order in which the forges look. Of a folder of templates, none is chosen unless it is the default. */
const PLACES = [
  /^\.gitlab\/merge_request_templates\/default\.md$/i,
  /^\.(gitea|forgejo)\/pull_request_template\.md$/i,
  /^\.github\/pull_request_template(\.md|\.txt|\/default\.md)?$/i,
  /^pull_request_template(\.md|\.txt)?$/i,
  /^docs\/pull_request_template(\.md|\.txt)?$/i,
];

const ASKS_FOR_CHANGE = /\b(summary|description|overview|what|changes|changed)\b/i;
const ASKS_FOR_PROOF = /\b(test(s|ed|ing)?|verif\w+|validat\w+|proof|evidence|qa)\b/i;
const ASKS_FOR_CHOICE = /\b(type|kind|checklist|breaking)\b/i;
/** As in `Fixes # (issue)`. The issue is named at the top. */
const BLANK_REFERENCE = /^[-* ]*(?:closes|fixes|resolves):? *(?:#|$)(?!\d).*$/gim;

export async function readTemplate(repository: Repository, base: string): Promise<string> {
  const paths = [...(await repository.list(base)).keys()];
  const path = PLACES.flatMap((place) => paths.find((each) => place.test(each)) ?? [])[0];
  const lines = linesOf(startOf((path && (await repository.read(base, path))) || "", LONGEST));
  return lines.slice(frontMatterLength(lines)).join("\n");
}

/** The change comes first, and then the proof, each under the template's own heading if it has one in its place. */
export function filled(template: string, change: string, proof: string): string {
  const sections = sectionsOf(template);
  const fill = (at: number, text: string) => sections.splice(at, 1, { ...sections[at], ours: text });
  const asks = (at: number, what: RegExp) => {
    const { heading = "" } = sections[at] ?? {};
    return what.test(heading) && !ASKS_FOR_CHOICE.test(heading);
  };
  if (asks(0, ASKS_FOR_CHANGE) && !asks(0, ASKS_FOR_PROOF)) fill(0, change);
  else sections.unshift({ heading: "## What changed", ours: change });
  const at = sections.findIndex((_, each) => each > 0 && asks(each, ASKS_FOR_PROOF));
  if (at > 0) fill(at, proof);
  else sections.splice(1, 0, { heading: "## Proof", ours: proof });
  return sections
    .flatMap(({ heading, ours, theirs }) => [heading?.trim(), ours, theirs?.trim()])
    .filter(Boolean)
    .join("\n\n");
}

interface Section {
  heading?: string;
  ours?: string;
  theirs?: string;
}

function sectionsOf(template: string): Section[] {
  const shown = template.replace(/<!--[\s\S]*?(-->|$)/g, "").replace(BLANK_REFERENCE, "");
  const sections: Section[] = [{}];
  for (const { type, raw } of tokensOf(shown)) {
    const isHeading = type === "heading" || (type === "paragraph" && /^\*\*[^*\n]+\*\*:?\s*$/.test(raw));
    if (isHeading) sections.push({ heading: raw });
    else for (const last of sections.slice(-1)) last.theirs = (last.theirs ?? "") + raw;
  }
  return sections.filter(({ heading, theirs }) => heading || theirs?.trim());
}
