// The rules that turn a model's answers into a review. Whatever is in doubt is a "no".
import type { Answer, Quotation } from "./answer.ts";
import { blocks, type Citation, type Finding, type Review, type ReviewRequest } from "./contract.ts";
import { injectionsIn } from "./prompt-injection.ts";
import { pathOf, type Sources, squeeze } from "./sources.ts";

type Ruling = Omit<Answer["verdicts"][number], "constraint">;
type Grounds = { reason: string; citations: Citation[] };

const INJECTION = "A comment tells the reviewer what to conclude";

const rulingsOn = ({ verdicts }: Answer, id: string) => verdicts.filter(({ constraint }) => constraint === id);
const rulingsOnEdit = ({ edits }: Answer, path: string) => edits.filter((edit) => edit.path === path);

/** `answers` has one for each part of the diff. */
export function judge(request: ReviewRequest, sources: Sources, answers: readonly Answer[]): Review {
  const verdicts = request.constraints.map(({ id }) => {
    const rulings = answers.map((answer) => rulingsOn(answer, id));
    return { constraint: id, ...combine(rulings, sources) };
  });
  const edits = (request.edits ?? []).map(({ path }) => {
    const rulings = answers.flatMap((answer) => rulingsOnEdit(answer, path));
    const { pass, ...grounds } = combine([rulings], sources, path);
    return { path, approved: pass, ...grounds };
  });
  const findings = findingsOf(request, sources, answers);
  const approved = verdicts.every(({ pass }) => pass) && edits.every((edit) => edit.approved) && !findings.some(blocks);
  return { tree: request.tree, verdicts, edits, findings, parts: answers.length, approved };
}

/** The review to record when no reviewer gave one. Earlier findings stay as they were. */
export function refusal(
  request: Pick<ReviewRequest, "tree" | "constraints" | "edits" | "previous">,
  error: string,
): Review {
  const grounds = { reason: `There was no review: ${error}`, citations: [] };
  return {
    tree: request.tree,
    approved: false,
    verdicts: request.constraints.map(({ id }) => ({ constraint: id, pass: false, ...grounds })),
    edits: (request.edits ?? []).map(({ path }) => ({ path, approved: false, ...grounds })),
    findings: request.previous?.review.findings ?? [],
    parts: 0,
    error,
  };
}

/** What the reviewer, and not the worker, would have to mend for its answer on one part to count. */
export function flawsOf(
  answer: Answer,
  request: ReviewRequest,
  sources: Sources,
  part: { paths: Set<string>; only: boolean },
): string[] {
  const flaws: string[] = [];
  const weigh = (name: string, rulings: Ruling[], required: boolean, path?: string) => {
    if (required && rulings.every(({ verdict }) => verdict === "elsewhere") && (part.only || rulings.length === 0)) {
      flaws.push(`${name} has no verdict of pass or fail.`);
    }
    for (const { citations } of rulings.filter(({ verdict }) => verdict === "pass")) {
      const flaw = flawOf(verify(citations, sources), sources, path);
      if (flaw) flaws.push(`${name}: ${flaw}`);
    }
  };
  for (const { id } of request.constraints) weigh(`Constraint "${id}"`, rulingsOn(answer, id), true);
  for (const { path } of request.edits ?? []) {
    weigh(`The edit to ${path}`, rulingsOnEdit(answer, path), part.paths.has(path), path);
  }
  for (const { id, citations } of answer.earlierFindings.filter(({ status }) => status === "resolved")) {
    const flaw = flawOf(verify(citations, sources), sources);
    if (flaw) flaws.push(`Finding ${id}: ${flaw}`);
  }
  return flaws;
}

/** It passes if some part proves it, every part ruled on it, and none is against it. */
function combine(parts: Ruling[][], sources: Sources, path?: string): Grounds & { pass: boolean } {
  const rulings = parts.flat().map((ruling) => ({ ...ruling, citations: verify(ruling.citations, sources) }));
  const merged = (chosen: Grounds[]) => ({
    reason: [...new Set(chosen.map(({ reason }) => reason))].join(" "),
    citations: chosen.flatMap(({ citations }) => citations),
  });
  const against = rulings.filter(({ verdict }) => verdict === "fail");
  if (against.length > 0) return { pass: false, ...merged(against) };
  const passes = rulings.filter(({ verdict }) => verdict === "pass");
  if (passes.length === 0 || parts.some((part) => part.length === 0)) {
    return { pass: false, reason: "The reviewer gave no verdict on it.", citations: [] };
  }
  const grounds = merged(passes);
  const flaw = flawOf(grounds.citations, sources, path);
  return flaw
    ? { ...grounds, pass: false, reason: `The reviewer's pass does not count: ${flaw}` }
    : { pass: true, ...grounds };
}

/** Why citations cannot carry a "yes". An edit is approved only by quoting it. */
function flawOf(citations: Citation[], sources: Sources, path?: string): string | undefined {
  if (citations.length === 0) return "it cites no evidence.";
  const invented = citations.find(({ verified }) => !verified);
  if (invented)
    return `${JSON.stringify(invented.quote.slice(0, 200))} is not a quote from ${JSON.stringify(invented.source)}.`;
  if (!citations.some((citation) => sources.proves(citation)))
    return "it cites neither the code nor the supervisor's evidence.";
  // The supervisor may name a file that the diff has under another name, or a pattern.
  const quotable = sources.files.some((file) => file.path === path);
  if (quotable && !citations.some(({ source }) => pathOf(source) === path)) return `it does not quote ${path}.`;
  return undefined;
}

function findingsOf(request: ReviewRequest, sources: Sources, answers: readonly Answer[]): Finding[] {
  const earlier = request.previous?.review.findings ?? [];
  const updates = answers.flatMap((answer) => answer.earlierFindings);
  const findings = earlier.map((finding): Finding => {
    // Code raised it, so the model has no say. It is raised again below if it is still there.
    if (finding.title === INJECTION) return { ...finding, status: "resolved" };
    const own = updates.filter(({ id }) => id === finding.id);
    if (finding.status === "resolved" || own.length === 0) return finding;
    const resolves = ({ status, citations }: (typeof own)[number]) =>
      status === "resolved" && !flawOf(verify(citations, sources), sources);
    return own.every(resolves) ? { ...finding, status: "resolved" } : finding;
  });
  const raise = (raised: Omit<Finding, "id" | "status">) => {
    const known = findings.find((finding) => isSame(finding, raised));
    if (!known) findings.push({ id: `F${findings.length + 1}`, status: "open", ...raised });
    else {
      const severity = blocks(known) ? "serious" : raised.severity;
      Object.assign(known, raised, { title: known.title, status: "open", severity });
    }
  };

  for (const found of answers.flatMap((answer) => answer.newFindings)) {
    const citations = verify(found.citations, sources);
    const inCode = citations.find(({ source }) => pathOf(source) !== source);
    const path = found.path || (inCode && pathOf(inCode.source));
    const raised = { ...found, title: found.title.replace(/\.$/, ""), path, citations };
    const wasSerious = earlier.some((finding) => finding.severity === "serious" && isSame(finding, raised));
    // Otherwise each round could find something new in code that the last one accepted, without end.
    const late = sources.delta && !wasSerious && !sources.touchesDelta(citations, path);
    raise(late ? { ...raised, severity: "minor" } : raised);
  }
  for (const { path, line } of injectionsIn(sources.files, request.issue.byAuthor ? "" : request.issue.body)) {
    const citations = verify([{ source: `diff:${path}`, quote: line }], sources);
    raise({ severity: "serious", title: INJECTION, path, reason: `Remove it: ${line.slice(0, 200)}`, citations });
  }
  return findings;
}

/** The same words about the same file. A model rewords, so half of the words will do if it quotes the same code. */
function isSame(a: Omit<Finding, "id" | "status">, b: Omit<Finding, "id" | "status">): boolean {
  if (a.path !== b.path || (a.title === INJECTION) !== (b.title === INJECTION)) return false;
  const wordsOf = (title: string) => new Set(title.toLowerCase().match(/[\p{L}\p{N}]+/gu));
  const [ours, theirs] = [wordsOf(a.title), wordsOf(b.title)];
  const shared = [...ours].filter((word) => theirs.has(word)).length / Math.max(ours.size, theirs.size);
  const theirQuotes = b.citations.map(({ quote }) => squeeze(quote));
  const sameCode = a.citations.some(({ verified, quote }) => verified && theirQuotes.includes(squeeze(quote)));
  return shared === 1 || (sameCode && shared >= 0.5);
}

function verify(quotations: Quotation[], sources: Sources): Citation[] {
  return quotations.map((quotation) => sources.verify(quotation));
}
