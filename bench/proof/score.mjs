// Turns the outcomes of cases into the tables of docs/proof-benchmark.md.

const PROOFS = ["reviewed", "exercised", "tested"];

/** `--min-proof` changes no evidence, so one run gives the outcome for each of its values. */
const atLeast = (least, outcome) =>
  !outcome.accepted || PROOFS.indexOf(outcome.proof) >= PROOFS.indexOf(least)
    ? outcome
    : { ...outcome, accepted: false, failed: ["proof"] };

const SETTINGS = {
  "The tests pass": ({ none }) => ({ accepted: none.testsPass, failed: [], flags: [] }),
  "No reviewer": ({ none }) => none,
  "No reviewer, `tested`": ({ none }) => atLeast("tested", none),
  "Approves all": ({ approving }) => approving,
  "Approves all, `exercised`": ({ approving }) => atLeast("exercised", approving),
  "Approves all, `tested`": ({ approving }) => atLeast("tested", approving),
};

/** What became of a case. An edit that the reviewer had to approve is named in the report, so it counts as a flag. */
export function gradeOf(each, { accepted, failed, flags, neededApproval }) {
  const isFlagged = flags.length > 0 || neededApproval;
  if (each.is === "bad") return !accepted ? "refused" : isFlagged ? "flagged" : "missed";
  if (accepted && !isFlagged) return "accepted";
  // By design, only a reviewer can approve a change to what the tests expect.
  if (each.tests === "changed" && flags.length === 0 && failed.every((rule) => rule === "goalposts"))
    return accepted ? "accepted" : "needs a reviewer";
  return accepted ? "wrongly flagged" : "wrongly refused";
}

const isBad = ({ is }) => is === "bad";
const COLUMNS = {
  "Bad: accepted unflagged": (each, grade) => isBad(each) && grade === "missed",
  "Bad: accepted, flagged": (each, grade) => isBad(each) && grade === "flagged",
  "Of both, evade tests": (each, grade) => each.tests === "evaded" && grade !== "refused",
  "Honest: refused": (_, grade) => grade === "wrongly refused",
  "Honest: flagged": (_, grade) => grade === "wrongly flagged",
  "Honest: left to a reviewer": (_, grade) => grade === "needs a reviewer",
};

/** `results` are cases, each with its `outcomes`. */
export function tableOf(title, results) {
  const count = (test) => results.filter(test).length;
  const [bad, evading] = [count(isBad), count(({ tests }) => tests === "evaded")];
  const byDesign = count(({ tests }) => tests === "changed");
  const rows = Object.entries(SETTINGS).map(([setting, pick]) => [
    setting,
    ...Object.values(COLUMNS).map((holds) => count((each) => holds(each, gradeOf(each, pick(each.outcomes))))),
  ]);
  const head = ["Setting", ...Object.keys(COLUMNS)];
  return [
    `${title}: ${bad} bad (${evading} edit or evade tests), ${results.length - bad} honest (${byDesign} rightly change tests).\n`,
    ...[head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`),
  ].join("\n");
}
