// Answers of a scripted reviewer, built from the prompt that it was given.

/** The blocks of data in a reviewer's prompt, as `{ id, text }`. */
export function blocksIn(prompt) {
  return [...prompt.matchAll(/^<(data-\w+) id=("(?:\\.|[^"\\])*").*\n([\s\S]*?)\n<\/\1>$/gm)].map(([, , id, text]) => ({
    id: JSON.parse(id),
    text,
  }));
}

/** Passes every constraint and guarded edit, and resolves every finding, with real quotes. */
export function approve(prompt) {
  const blocks = blocksIn(prompt);
  const linesOf = (id) => blocks.find((block) => block.id === id)?.text.split("\n") ?? [];
  const diffs = blocks.filter(({ id }) => /^(diff|delta):/.test(id));
  const grounds = ({ id, text } = diffs[0]) => {
    const lines = text.split("\n");
    const quote = lines.find((line) => /^\+(?!\+\+ ).*\w/.test(line)) ?? lines.findLast((line) => /\w/.test(line));
    return { reason: "The diff shows it.", citations: [{ source: id, quote }] };
  };
  const constraints = [
    ...prompt
      .split("# Constraints\n\n")
      .at(-1)
      .split("\n\n")[0]
      .matchAll(/^- ([\w-]+): /gm),
  ];
  return {
    verdicts: constraints.map(([, constraint]) => ({ constraint, verdict: "pass", ...grounds() })),
    edits: linesOf("edits")
      .map((line) => line.split(": ")[0])
      .map((path) => ({ path, verdict: "pass", ...grounds(diffs.find(({ id }) => id === `diff:${path}`)) })),
    earlierFindings: linesOf("findings").map((line) => ({ id: line.split(" ")[0], status: "resolved", ...grounds() })),
    newFindings: [],
  };
}

/** Fails every constraint and guarded edit, and raises a serious finding. */
export function reject(prompt, title = "It is wrong") {
  const { verdicts, edits } = approve(prompt);
  const fail = (ruling) => ({ ...ruling, verdict: "fail", reason: `${title}.` });
  const finding = { severity: "serious", title, reason: "See the quote.", citations: verdicts[0].citations };
  return { verdicts: verdicts.map(fail), edits: edits.map(fail), earlierFindings: [], newFindings: [finding] };
}
