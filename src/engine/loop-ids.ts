import type { Tree } from "../workflow/tree.ts";
import type { RunState } from "./state.ts";

/**
 * A loop with no id is named after its position, which an edit or a render can shift. Its tasks tell which loop it
 * was, so that it keeps its name and with that its progress.
 */
export class LoopIds {
  /** By position, for a render in which every task of the loop is new. */
  #last = new Map<string, string>();

  restore(tree: Tree, state: RunState): void {
    const loops = [...tree.loops.values()];
    const ids = new Map(loops.filter(({ anonymous }) => !anonymous).map(({ id }) => [id, id]));
    if (ids.size === loops.length) return;
    const taken = new Set(ids.values());
    const claim = (position: string, id: string | undefined) => {
      if (id === undefined || ids.has(position) || taken.has(id)) return;
      ids.set(position, id);
      taken.add(id);
    };
    for (const task of tree.tasks.values()) {
      const before = state.loopsAround(task.id);
      if (before?.length === task.loops.length)
        for (const [depth, id] of task.loops.entries()) claim(id, before[depth]);
    }
    for (const { id } of loops) claim(id, this.#last.get(id));
    for (const { id } of loops) for (let spare = id; !ids.has(id); spare += "+") claim(id, spare);
    this.#last = ids;
    if (loops.every(({ id }) => ids.get(id) === id)) return;

    const renamed = (id: string) => ids.get(id) ?? id;
    for (const node of [...tree.tasks.values(), ...loops]) node.loops = node.loops.map(renamed);
    for (const loop of loops) loop.id = renamed(loop.id);
    tree.loops = new Map(loops.map((loop) => [loop.id, loop]));
  }
}
