import TinyQueue from "tinyqueue";
import type { NodeState, Step } from "./node-state.ts";

const add = (a: number, b: number) => a + b;
const age = ({ record: { scope } }: Step) => (scope.length === 0 ? 0 : scope.reduce(add));
/** In the order written, but earlier iterations first, so that a long loop cannot starve its neighbours. */
const newQueue = () => new TinyQueue<Step>([], (a, b) => age(a) - age(b) || a.order - b.order);

/** Timers and questions only wait, so they take no slot. */
export function needsSlot({ node, record }: Step): boolean {
  const { kind } = node.work;
  if (node.needsApproval && !record.reply?.approved) return false;
  return kind === "agent" || kind === "compute" || kind === "static";
}

/** The tasks that are ready, and the limits that their groups put on starting them. */
export class ReadyQueue {
  readonly #workers = newQueue();
  readonly #gates = newQueue();
  /** Ready tasks, by the group that has no room for them. */
  readonly #heldBy = new Map<NodeState, TinyQueue<Step>>();

  add(step: Step): void {
    (needsSlot(step) ? this.#workers : this.#gates).push(step);
  }

  /** With `prefixes`, a task whose id begins with none of them is passed over for good. */
  next(slotFree: boolean, prefixes?: readonly string[]): Step | undefined {
    for (;;) {
      const step = this.#gates.pop() ?? (slotFree ? this.#workers.pop() : undefined);
      if (step && prefixes?.every((prefix) => !step.node.id.startsWith(prefix))) continue;
      const group = step && fullGroup(step);
      if (!step || !group) return step;
      const held = this.#heldBy.get(group) ?? newQueue();
      this.#heldBy.set(group, held);
      held.push(step);
      // It may have been let out by another group, whose room should now go to the next in line.
      this.#letOut(step);
    }
  }

  occupy(nodeState: NodeState): void {
    for (let at: NodeState | undefined = nodeState; at; at = at.parent) at.busy++;
  }

  vacate(nodeState: NodeState): void {
    for (let at: NodeState | undefined = nodeState; at; at = at.parent) at.busy--;
    this.#letOut(nodeState);
  }

  #letOut(from: NodeState): void {
    if (this.#heldBy.size === 0) return;
    for (let group = from.parent; group; group = group.parent) {
      const held = this.#heldBy.get(group);
      if (!held) continue;
      const lane = group.node.kind === "parallel";
      if (lane ? isFull(group) : group.busy > 0) continue;
      for (let step = held.pop(); step; step = lane ? undefined : held.pop()) this.add(step);
    }
  }
}

function isFull({ node, busy }: NodeState): boolean {
  return node.kind === "parallel" && busy >= (node.maxConcurrency ?? Infinity);
}

function fullGroup(step: Step): NodeState | undefined {
  const takesRoom = needsSlot(step);
  for (let child: NodeState = step; child.parent; child = child.parent) {
    const group = child.parent;
    // A render can put a new task ahead of one that is already running. It runs next, and not beside it.
    if (group.node.kind === "sequence" ? group.busy > child.busy : takesRoom && isFull(group)) return group;
  }
  return undefined;
}
