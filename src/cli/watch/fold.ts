// Chooses which tasks get a row of their own, when there are more tasks than rows.
import type { Outline, Section } from "../../control/outline.ts";
import type { TaskNode } from "../../workflow/tree.ts";
import type { Scene } from "./scene.ts";

/** `folded` stands for several siblings. A section's row may or may not be followed by its children's. */
export type Row = { depth: number; item: Outline | { kind: "folded"; children: Outline[] } };

/** Below this, headings and folds would take the room of the tasks that they explain. */
const FEWEST_TREE_ROWS = 5;
/** So many tasks that wait, or have failed, come ahead of most running ones. */
const SAMPLE = 3;

/** An item, and the sections around it. */
interface Trace<Item = Outline> {
  item: Item;
  around?: Trace;
}

type Source = Pick<Scene, "outline" | "recordOf">;

/** The whole tree if it fits in `most` rows. Otherwise at most `fewer` rows, around what is happening now. */
export function fold(source: Source, most: number, fewer = most): Row[] {
  const ranked = rank(source, most + 1);
  const rowsFor = (count: number) => layOut(source.outline, false, opened(ranked.slice(0, count)), 0);
  const whole = ranked.length <= most ? rowsFor(ranked.length) : undefined;
  if (whole && whole.length <= most) return whole;

  let best: Row[] | undefined;
  for (let low = 1, high = fewer < FEWEST_TREE_ROWS ? 0 : Math.min(fewer, ranked.length); low <= high; ) {
    const count = (low + high) >> 1;
    const rows = rowsFor(count);
    if (rows.length > fewer) high = count - 1;
    else [best, low] = [rows, count + 1];
  }
  return best ?? ranked.slice(0, fewer).map(({ item }) => ({ depth: 0, item }));
}

/** The first `most` tasks, by how much a person would want to see them. */
function rank({ outline, recordOf }: Source, most: number): Trace<TaskNode>[] {
  const list = (): Trace<TaskNode>[] => [];
  const [asking, running, failed, waiting, pending, ended] = [list(), list(), list(), list(), list(), list()];
  const lists = {
    running,
    failed,
    waiting,
    pending,
    dropped: pending,
    finished: ended,
    skipped: ended,
    cancelled: ended,
  };
  const visit = (items: readonly Outline[], around?: Trace<Section>) => {
    for (const item of items) {
      if (item.kind === "section") visit(item.children, { item, around });
      else {
        const record = recordOf(item);
        const into = record?.wait?.kind === "waiting-approval" ? asking : lists[record?.state ?? "pending"];
        if (into === ended || into.length < most) into.push({ item, around });
      }
    }
  };
  visit(outline);
  const latest = ended.slice(-most).reverse();
  const nearby = Array.from({ length: most }, (_, at) => [latest[at] ?? [], pending[at] ?? []].flat()).flat();
  const sample = [running, asking, failed, waiting].flatMap((tasks) => tasks.splice(0, SAMPLE));
  return [...sample, ...running, ...asking, ...failed, ...nearby.splice(0, 2), ...waiting, ...nearby].slice(0, most);
}

function opened(tasks: readonly Trace[]): Set<Outline> {
  const open = new Set<Outline>();
  for (const task of tasks) for (let at: Trace | undefined = task; at; at = at.around) open.add(at.item);
  return open;
}

/** A sequence is folded where the gaps are. In a parallel group order means nothing, so all its gaps become one. */
function layOut(items: readonly Outline[], parallel: boolean, open: Set<Outline>, depth: number): Row[] {
  const rows: Row[] = [];
  let gap: Outline[] = [];
  const closeGap = () => {
    if (gap[0]) rows.push({ depth, item: gap.length > 1 ? { kind: "folded", children: gap } : gap[0] });
    gap = [];
  };
  for (const item of items) {
    if (!open.has(item)) {
      gap.push(item);
      continue;
    }
    if (!parallel) closeGap();
    rows.push({ depth, item });
    if (item.kind === "section") rows.push(...layOut(item.children, item.node.kind === "parallel", open, depth + 1));
  }
  closeGap();
  return rows;
}
