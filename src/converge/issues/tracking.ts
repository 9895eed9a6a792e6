// What an issue's file says about its place in a backlog: whether it is done, and which others it needs.
import { fingerprint } from "../../system/secrets.ts";
import { readFrontMatter } from "./front-matter.ts";
import { topicOf, wordsOf } from "./headings.ts";
import { frontMatterLength, linesOf } from "./markdown.ts";

export interface Tracking {
  id?: string;
  isDone: boolean;
  /** As they were written. */
  needs: string[];
}

const NEEDS = ["dependencies", "depends on", "dependson", "depends", "blocked by"];
const DONE =
  /^(done|closed|completed?|finished|resolved|fixed|merged|shipped|released|implemented|archived|cancell?ed|abandoned|dropped|rejected|obsolete|duplicate|wont ?(fix|do)|not planned)$/;
const NOTHING = /^(none|n\/a|-)?$/i;

function partsOf(text: string) {
  const lines = linesOf(text);
  return { entries: readFrontMatter(lines.splice(0, frontMatterLength(lines))), lines };
}

export function trackingOf(text: string): Tracking {
  const { entries } = partsOf(text);
  const valuesOf = (...keys: string[]) =>
    entries.flatMap(([key, values]) => (keys.includes(wordsOf(key)) ? values : []));
  return {
    id: valuesOf("id").join(", ") || undefined,
    isDone: valuesOf("status", "state").some((value) => DONE.test(wordsOf(value))),
    needs: valuesOf(...NEEDS)
      .flatMap((value) => value.split(/[,\n]| (?=#\d)/))
      .map((name) => name.trim())
      .filter((name) => !NOTHING.test(name)),
  };
}

/** It changes with what the issue asks, and not with its status, its labels, its ticks or its spacing. */
export function digestOf(id: string, text: string): string {
  const { entries, lines } = partsOf(text);
  const terms = entries.filter(([key]) => ["title", "setup"].includes(wordsOf(key)) || topicOf(key));
  const words = lines.flatMap((line) => line.replace(/^([\s>*+\d.)-]*)\[x\]/i, "$1[ ]").match(/\S+/g) ?? []);
  return fingerprint(JSON.stringify([id, terms, words]));
}
