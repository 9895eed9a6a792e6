// Which of many changes a branch has taken, by a merge, a rebase, a squash or a cherry-pick. The number of git commands
// does not grow with the number of changes.
import { git, missingIn } from "./git.ts";

export interface Change {
  base: string;
  commit: string;
  /** It was made no earlier than this, in epoch milliseconds. */
  after: number;
}

/** A commit's files, each with the blob that it leaves there. */
type Edits = Map<string, string>;

const DIFF = ["diff-tree", "--stdin", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"];
/** For a commit that was made on a machine whose clock is behind. */
const SLACK_MS = 3_600_000;

const lines = (items: readonly string[]) => ({ input: items.map((item) => `${item}\n`).join("") });
const pairOf = ({ commit, base }: Change) => `${commit} ${base}`;

/** By the commit of each change that one of `tips` has taken: the time of the commit that holds it there. */
export async function takenBy(dir: string, tips: string[], given: readonly Change[]): Promise<Map<string, number>> {
  const named = lines(given.flatMap(({ base, commit }) => [base, commit]));
  const missing = new Set(missingIn(await git(dir, ["cat-file", "--batch-check"], named)));
  const changes = given.filter(({ base, commit }) => !missing.has(base) && !missing.has(commit));
  if (changes.length === 0 || tips.length === 0) return new Map();

  const oldest = changes.reduce((time, { after }) => Math.min(time, after), Infinity);
  const since = `--since=${new Date(oldest - SLACK_MS).toISOString()}`;
  const beyond = lines([...changes.map(({ commit }) => commit), ...tips.map((tip) => `^${tip}`)]);
  const [outside, history] = await Promise.all([
    git(dir, ["rev-list", "--stdin"], beyond),
    git(dir, ["rev-list", "--topo-order", "--timestamp", since, ...tips, "--"]),
  ]);
  const times = new Map(columnsOf(history).map(([seconds, commit]) => [commit, Number(seconds) * 1_000]));
  const absent = new Set(outside.split("\n"));
  const open = changes.filter(({ commit }) => absent.has(commit));
  const copies = await copiesOf(dir, open, [...times.keys()]);
  return new Map(
    changes.flatMap(({ commit, after }) => {
      const holder = absent.has(commit) ? copies.get(commit) : commit;
      return holder ? [[commit, times.get(holder) ?? after]] : [];
    }),
  );
}

/** The commit of `history`, which has the newest first, that leaves a change's files as it does or has its patch. */
async function copiesOf(dir: string, changes: Change[], history: string[]): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  if (changes.length === 0 || history.length === 0) return copies;
  const [own, theirs] = await Promise.all([editsOf(dir, changes.map(pairOf)), editsOf(dir, history)]);
  const ages = new Map(history.map((commit, age) => [commit, age]));
  const byPath = new Map<string, string[]>();
  for (const [commit, edits] of theirs) {
    for (const path of edits.keys()) byPath.get(path)?.push(commit) ?? byPath.set(path, [commit]);
  }
  const suspects = new Map<Change, string[]>();
  for (const change of changes) {
    const edits = [...(own.get(change.commit) ?? [])];
    const isLater = (commit: string) => (ages.get(commit) ?? 0) < (ages.get(change.base) ?? Infinity);
    const touching = (byPath.get(edits[0]?.[0] ?? "") ?? []).filter(
      (commit) => isLater(commit) && edits.every(([path]) => theirs.get(commit)?.has(path)),
    );
    const same = touching.find((commit) => edits.every(([path, blob]) => theirs.get(commit)?.get(path) === blob));
    const alike = touching.filter((commit) => theirs.get(commit)?.size === edits.length);
    if (same) copies.set(change.commit, same);
    else if (alike.length > 0) suspects.set(change, alike);
  }
  if (suspects.size === 0) return copies;

  const ids = await patchIdsOf(dir, [...[...suspects.keys()].map(pairOf), ...new Set([...suspects.values()].flat())]);
  for (const [{ commit }, alike] of suspects) {
    const copy = ids.has(commit) && alike.find((other) => ids.get(other) === ids.get(commit));
    if (copy) copies.set(commit, copy);
  }
  return copies;
}

/** Each of `commits` may be followed by the commit to compare it with. A path stays in git's own quoting. */
async function editsOf(dir: string, commits: string[]): Promise<Map<string, Edits>> {
  const all = new Map<string, Edits>();
  let edits: Edits = new Map();
  for (const line of (await git(dir, [...DIFF, "--raw", "--no-abbrev"], lines(commits))).split("\n")) {
    const [fields = "", path] = line.split("\t");
    const [, mode, , blob] = fields.split(" ");
    if (path === undefined) {
      edits = new Map();
      all.set(fields, edits);
    } else edits.set(path, `${mode} ${blob}`);
  }
  return all;
}

async function patchIdsOf(dir: string, commits: string[]): Promise<Map<string, string>> {
  const patches = await git(dir, [...DIFF, "--patch", "--full-index"], { ...lines(commits), encoding: "latin1" });
  const ids = await git(dir, ["patch-id", "--stable"], { input: Buffer.from(`${patches}\n`, "latin1") });
  return new Map(columnsOf(ids).map(([id, commit]) => [commit, id]));
}

const columnsOf = (output: string) =>
  [...output.matchAll(/^(\w+) (\w+)$/gm)].map(([, first = "", second = ""]) => [first, second] as const);
