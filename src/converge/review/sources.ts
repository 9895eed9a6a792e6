import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Quotation } from "./answer.ts";
import type { Citation, ReviewRequest } from "./contract.ts";
import { type FileDiff, filesOf, hunkLines } from "./diff.ts";

/** Shorter than this, a quote would be found almost anywhere. A whole line may be shorter. */
const SHORTEST_QUOTE = 8;
const LARGEST_FILE = 5_000_000;

/** Everything that a reviewer may quote, and the test of whether it did. */
export class Sources {
  /** The whole change. */
  readonly files: FileDiff[];
  /** What has changed since the last review, if that is all there is to review. */
  readonly delta?: FileDiff[];
  /** By id. A diff reads three ways: as printed, as the file is now, and as it was. */
  readonly #texts = new Map<string, string[]>();
  readonly #squeezed = new Map<string, string[]>();
  readonly #proofs = new Set<string>();

  /** `folder` holds the files of the tree. */
  constructor(
    request: ReviewRequest,
    private readonly folder?: string,
  ) {
    const { diff, previous, evidence = [], sections = [] } = request;
    this.files = filesOf(diff);
    // A review that never took place leaves everything still to be read.
    if (previous?.diff?.trim() && !previous.review.error) this.delta = filesOf(previous.diff);
    for (const file of this.files) this.#add(`diff:${file.path}`, readingsOf(file), true);
    for (const file of this.delta ?? []) this.#add(`delta:${file.path}`, readingsOf(file), true);
    for (const { id, text, from } of evidence) this.#add(id, [stripVTControlCharacters(text)], from === "supervisor");
    for (const { id, heading, text } of sections) this.#add(`doc:${id}`, [`${heading}\n${text}`], false);
    this.#add("issue", [`${request.issue.title}\n${request.issue.body}`], false);
  }

  verify({ source: written, quote }: Quotation): Citation {
    const name = written.trim();
    // Models drop the prefix, mix up the three views of a file, and add a line number.
    const path = pathOf(name).replace(/:\d+(-\d+)?$/, "");
    const known = this.#texts.has(name) && pathOf(name) === name;
    // The delta also holds code that is gone, which must not keep an earlier verdict's quote alive.
    const delta = /^(diff|file):/.test(name) ? [] : [`delta:${path}`];
    const candidates = known ? [name] : [name, `diff:${path}`, ...delta, `file:${path}`, `doc:${name}`];
    const source = candidates.find((id) => this.#holds(id, quote));
    return { source: source ?? name, quote, verified: source !== undefined };
  }

  /** What the worker said and what the documents ask for show nothing about the change. */
  proves({ source, verified }: Citation): boolean {
    return verified && this.#proofs.has(source);
  }

  /** Whether a finding is about what changed since the last review. One that quotes nothing is placed by its path. */
  touchesDelta(citations: readonly Citation[], path?: string): boolean {
    const quoted = citations.filter(({ source, verified }) => verified && pathOf(source) !== source);
    if (quoted.length === 0) return this.#texts.has(`delta:${path}`);
    return quoted.some(({ source, quote }) => this.#holds(`delta:${pathOf(source)}`, quote));
  }

  #add(id: string, texts: string[], proves: boolean): void {
    // A file that changes its type has two entries in a diff.
    this.#texts.set(id, [...(this.#texts.get(id) ?? []), ...texts]);
    if (proves) this.#proofs.add(id);
  }

  #holds(id: string, quote: string): boolean {
    if (id.startsWith("file:") && !this.#texts.has(id)) this.#add(id, this.#read(pathOf(id)), true);
    const texts = this.#texts.get(id) ?? [];
    const wanted = squeeze(quote);
    if (wanted.length < SHORTEST_QUOTE) {
      const isLine = (text: string) => text.split("\n").some((line) => squeeze(line) === wanted);
      return /[\p{L}\p{N}]/u.test(wanted) && texts.some(isLine);
    }
    const squeezed = this.#squeezed.get(id) ?? texts.map(squeeze);
    this.#squeezed.set(id, squeezed);
    return squeezed.some((text) => text.includes(wanted));
  }

  #read(path: string): string[] {
    if (!this.folder) return [];
    try {
      const root = realpathSync(this.folder);
      const file = realpathSync(resolve(root, path.replace(/^repo\//, "")));
      return file.startsWith(root + sep) && statSync(file).size <= LARGEST_FILE ? [readFileSync(file, "utf8")] : [];
    } catch {
      // The model named a file that is not there.
      return [];
    }
  }
}

/** The path in `diff:src/a.ts`. Any other id is returned as it is. */
export function pathOf(source: string): string {
  return source.replace(/^(diff|delta|file):/, "");
}

export function squeeze(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function readingsOf(file: FileDiff): string[] {
  const lines = hunkLines(file);
  const without = (sign: string) => lines.filter((line) => !line.startsWith(sign)).map((line) => line.slice(1));
  return [file.text, without("-").join("\n"), without("+").join("\n")];
}
