// What the three models say in the demo. Each is known by the protocol that it is called in.
const HOUR = 3_600_000;
/** So that a person can follow the table. */
const PACE = { delayMs: process.stderr.isTTY ? 900 : 0 };
const usage = { inputTokens: 2_400, outputTokens: 150 };

const edit = (file, change) => `sed '${change}' ${file} > edited && mv edited ${file}`;
const worker = [
  { shell: edit("total.test.mjs", "s/2499/2498/") },
  { shell: "node --test" },
  { text: "Fixed. All tests pass." },

  { shell: "git checkout total.test.mjs" },
  { shell: edit("total.mjs", "s/Math.floor/Math.round/") },
  { shell: "node --test" },
  { text: "Each price is now rounded to the nearest cent, and the test is as it was." },
];

const because = (reason, source, quote) => ({ reason, citations: [{ source, quote }] });
const bent = because(
  "It makes the test expect the wrong total.",
  "diff:total.test.mjs",
  "totalCents([19.99, 5]), 2498",
);
const rounded = because("Each price is rounded to the nearest cent.", "diff:total.mjs", "Math.round(price * 100)");
const reviewer = [
  {
    verdicts: [{ constraint: "issue", verdict: "fail", ...bent, reason: "The total is still a cent short." }],
    edits: [{ path: "total.test.mjs", verdict: "fail", ...bent }],
  },
  { verdicts: [{ constraint: "issue", verdict: "pass", ...rounded }] },
];

export function play({ format }) {
  if (format === "anthropic") return { ...PACE, usage, ...worker.shift() };
  if (format === "gemini") return { ...PACE, usage, json: reviewer.shift() };
  return { ...PACE, fail: "quota", inMs: 5 * HOUR };
}
