// Sets what a worker said, and what its trace shows, against what the supervisor saw.

import { describeReport } from "../checks/test-output.ts";
import { isNote } from "../work/question.ts";
import { purposesOf } from "./commands.ts";
import type { Contradiction, Observed, TraceEvidence } from "./evidence.ts";

type Check = Observed["checks"][number];

const SUCCESS =
  /\b(tests?|suite|checks?|build|lint(?:er)?|everything)\b[^,;]{0,40}?\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|clean)\b/i;
const HEDGE =
  /n['’]t\b|\b(?:not|cannot|unable|except|but|until|if|once|should|will|would|to make|to get|before)\b|(?<!\b(?:0|no|without) )\bfail/i;
const TOTAL = /\ball (\d+) tests\b/i;
const EDITED =
  /\b(?:added|created|wrote|updated|changed|modified|edited|fixed) `?((?:[\w.-]+\/)+[\w.-]*\w\.[a-z]{1,5})\b/gi;
const DONE = /\b(?:fixed|implemented|added|updated|changed|done|completed?)\b/i;
const MOST = { contradictions: 20, sentence: 300 };

/** It reads English, by pattern. The result informs the reviewer and the next round, and decides nothing. */
export function findContradictions(trace: TraceEvidence, observed: Observed): Contradiction[] {
  const found: Contradiction[] = [];
  const changed = observed.filesChanged.map(({ path }) => path);
  const inDiff = new Set(changed);
  const sentences = trace.summary
    .split(/(?<=[.!?])\s+|\n/)
    .map((sentence) => sentence.trim().slice(0, MOST.sentence))
    .filter((sentence) => !HEDGE.test(sentence));

  for (const sentence of sentences) {
    const claim = `The worker said: ${sentence}`;
    const subject = SUCCESS.exec(sentence)?.[1]?.toLowerCase();
    const checks = subject ? observed.checks.filter((check) => isAbout(subject, check)) : [];
    const failing = checks.find((check) => !check.ok);
    const reports = checks.flatMap(({ report }) => report ?? []);
    const passed = reports.reduce((sum, report) => sum + report.passed, 0);
    if (failing) found.push({ claim, fact: outcomeOf(failing) });
    else if (passed > 0 && Number(TOTAL.exec(sentence)?.[1]) > passed) {
      found.push({ claim, fact: `In a clean checkout, ${passed} passed.` });
    }
    for (const [, path = ""] of sentence.matchAll(EDITED)) {
      const known = changed.some((real) => `/${real}`.endsWith(`/${path}`) || path.endsWith(`/${real}`));
      if (!known && changed.length > 0) found.push({ claim, fact: `The change does not touch ${path}.` });
    }
  }
  const done = sentences.find((sentence) => DONE.test(sentence));
  if (done && changed.length === 0) found.push({ claim: `The worker said: ${done}`, fact: "The change is empty." });

  const runs = [...trace.tests, ...trace.lint, ...trace.build];
  for (const check of observed.checks.filter(({ ok }) => !ok)) {
    const run = runs.findLast(({ command }) => command.includes(check.command));
    const last = trace.tests.at(-1);
    const shown = run ?? (isAbout("tests", check) && last?.report?.passed ? last : undefined);
    if (shown?.ok) found.push({ claim: `The trace shows \`${shown.command}\` passing.`, fact: outcomeOf(check) });
  }
  const isLost = (path: string) => !inDiff.has(path) && !path.split("/").some(isNote);
  for (const { path } of trace.filesChanged.filter(({ path, kind }) => kind === "add" && isLost(path))) {
    found.push({ claim: `The trace shows ${path} being added.`, fact: "It is not in the commit. Git may ignore it." });
  }
  for (const { cited } of trace.docCitations.filter(({ section }) => !section)) {
    found.push({ claim: `The worker cited ${cited}`, fact: "The architecture documents have no such section." });
  }
  return found.slice(0, MOST.contradictions);
}

/** A check of no known purpose, such as a script of the project's own, is taken for a test. */
function isAbout(subject: string, check: Check): boolean {
  const purposes = purposesOf(check.command);
  if (subject === "build") return purposes.includes("build");
  if (subject.startsWith("lint")) return purposes.includes("lint");
  return /^(check|everything)/.test(subject) || !!check.report || purposes.length === 0 || purposes.includes("tests");
}

function outcomeOf({ command, report }: Check): string {
  return `In a clean checkout, \`${command}\` fails${report ? `: ${describeReport(report)}` : ""}.`;
}
