import { workflowError } from "../loader/author-errors.ts";
import type { LoopRecord, TaskRecord } from "../records/runs.ts";
import type { LoopNode, Tree } from "../workflow/tree.ts";
import { dependencyOn, loopSignal, missingInput } from "./dependencies.ts";
import { groupsAt } from "./groups.ts";
import { holdsFor, isStep, type NodeState, nodeStatesOf, replaceNodes, type Step, stepsBelow } from "./node-state.ts";
import { ReadyQueue } from "./ready-queue.ts";
import { append, loopHasEnded, type RunState } from "./state.ts";

const MOST_IDLE_ITERATIONS = 10_000;
/** It outlives a plan, because an idle loop may render on every iteration. */
const idleStreaks = new WeakMap<LoopRecord, { progress: number; length: number }>();

/**
 * Which tasks of one tree are ready, given the recorded state. It does no I/O. Making a plan walks the tree once;
 * after that, each task costs a constant amount, because only what waits for a task hears that it has ended.
 */
export class ExecutionPlan {
  readonly root: NodeState;
  readonly byId: ReadonlyMap<string, NodeState>;
  /** Everything has ended well. */
  done = false;
  /** The failed tasks and loops that the run cannot get past. */
  readonly failures: NodeState[] = [];
  /** Steps, by the task or loop that they wait for. */
  readonly waiters = new Map<string, Step[]>();
  readonly #ready = new ReadyQueue();
  /** Nodes to look at. */
  readonly #toVisit: NodeState[] = [];
  /** What is being worked on, and where, if the tree still has it. */
  readonly #busy = new Map<TaskRecord, NodeState | undefined>();

  constructor(
    public tree: Tree,
    private readonly state: RunState,
    previous?: ExecutionPlan,
    /** Ends every loop after one iteration. */
    private readonly dryRun = false,
  ) {
    ({ root: this.root, byId: this.byId } = nodeStatesOf(tree.root));
    // Only on a cluster does a first plan find work under way: other machines have it.
    const busy = previous ? previous.#busy.keys() : state.tasks.filter((record) => record.state === "running");
    for (const record of busy) this.#occupy(record);
    this.#register(this.root, []);
    this.#reach(this.root);
  }

  /** Goes on with a later render, if that has the same tasks in the same order. False if it takes a new plan. */
  follow(tree: Tree): boolean {
    if (!holdsFor(this.root, tree.root)) return false;
    replaceNodes(this.root, tree.root);
    this.tree = tree;
    return true;
  }

  /** Goes as far as it can without running anything, or until the state is stale and a render is due. */
  advance(): void {
    while (!this.state.stale) {
      const nodeState = this.#toVisit.pop();
      if (!nodeState) return;
      const { node, children, cursor } = nodeState;
      const next = children[cursor];
      if (isStep(nodeState)) this.#visitTask(nodeState);
      else if (node.kind === "loop" && nodeState.loop) this.#visitLoop(nodeState, node, nodeState.loop);
      else if (!next) this.#complete(nodeState);
      else if (node.kind === "sequence") this.#reach(next);
      else for (const child of children.toReversed()) this.#reach(child);
    }
  }

  /** The next task to work on. It stays busy until it is released. */
  take(slotFree: boolean, prefixes?: readonly string[]): Step | undefined {
    const step = this.#ready.next(slotFree, prefixes);
    if (step) this.#occupy(step.record);
    return step;
  }

  /** Work on a task has stopped. Unless the task is now waiting, the plan acts on its new state. */
  release(record: TaskRecord): void {
    const nodeState = this.#busy.get(record);
    this.#busy.delete(record);
    if (nodeState) this.#ready.vacate(nodeState);
    this.#tidy(record);
    if (record.state !== "waiting") this.wake(record);
    this.#signal(record.nodeId);
  }

  wake(record: TaskRecord): void {
    const step = this.stepOf(record);
    if (step?.reached) this.#toVisit.push(step);
  }

  stepOf(record: TaskRecord): Step | undefined {
    const nodeState = this.byId.get(record.nodeId);
    return nodeState?.record === record && isStep(nodeState) ? nodeState : undefined;
  }

  /** Brings the records that earlier trees left open into line with this one. */
  tidy(): void {
    for (const record of [...this.state.open]) if (!this.#busy.has(record)) this.#tidy(record);
  }

  #tidy(record: TaskRecord): void {
    if (!this.state.open.has(record)) return;
    const step = this.stepOf(record);
    if (!step) this.state.change(record, { state: "dropped" });
    else if (record.state === "waiting" && (!step.reached || step.cursor < step.node.dependencies.length)) {
      this.state.change(record, { state: "pending" });
    }
  }

  #occupy(record: TaskRecord): void {
    const nodeState = this.byId.get(record.nodeId);
    this.#busy.set(record, nodeState);
    if (nodeState) this.#ready.occupy(nodeState);
  }

  /** Gives a subtree its records for the iterations in `scope`. */
  #register(nodeState: NodeState, scope: readonly number[]): void {
    const { node } = nodeState;
    nodeState.reached = false;
    nodeState.cursor = 0;
    nodeState.record = node.kind === "task" ? this.state.register(node, scope) : undefined;
    if (nodeState.record) nodeState.record.groups = groupsAt(nodeState.parent);
    nodeState.loop = node.kind === "loop" ? this.state.registerLoop(node, scope) : undefined;
    if (nodeState.loop?.state === "checking" || loopHasEnded(nodeState.loop)) return;
    const inner = nodeState.loop ? [...scope, nodeState.loop.iteration] : scope;
    for (const child of nodeState.children) this.#register(child, inner);
  }

  #reach(nodeState: NodeState): void {
    nodeState.reached = true;
    this.#toVisit.push(nodeState);
  }

  #complete({ parent }: NodeState): void {
    if (!parent) this.done = true;
    else if (++parent.cursor === parent.children.length || parent.node.kind === "sequence") this.#toVisit.push(parent);
  }

  #signal(on: string): void {
    for (const step of this.waiters.get(on) ?? []) this.#toVisit.push(step);
    this.waiters.delete(on);
  }

  #visitTask(step: Step): void {
    const { node, record } = step;
    if (this.#busy.has(record)) return;
    if (this.state.open.has(record)) {
      if (!this.#dependenciesEnded(step)) return;
      const reason = node.skip ? "skipIf is set." : missingInput(node, record, this.tree, this.state);
      if (reason === undefined) {
        this.#ready.add(step);
        return;
      }
      this.state.change(record, { state: "skipped", reason });
      this.#signal(node.id);
    }
    if (record.state === "failed" && !node.continueOnFail) this.failures.push(step);
    else this.#complete(step);
  }

  #dependenciesEnded(step: Step): boolean {
    const { dependencies, skip } = step.node;
    for (let next = dependencies[step.cursor]; next; next = dependencies[++step.cursor]) {
      // A task that is to be skipped still waits, since what arrives may change that. It does not wait for nothing.
      if (skip && !this.byId.has(next.id)) continue;
      const dependency = dependencyOn(next.id, step.record, this.tree, this.state);
      if (dependency.kind === "ended") continue;
      append(this.waiters, dependency.on, step);
      return false;
    }
    return true;
  }

  /**
   * `until` is asked twice between iterations: as the last one ends, while `ctx` still shows its outputs, and again
   * once the counter has moved on, before anything starts.
   */
  #visitLoop(nodeState: NodeState, node: LoopNode, loop: LoopRecord): void {
    const { iteration, state } = loop;
    const move = (to: LoopRecord["state"], at: number) => {
      this.state.moveLoop(loop, to, at);
      if (to === "finished") this.#signal(loopSignal(node.id));
      this.#toVisit.push(nodeState);
    };
    const atMax = node.failAtMax && !node.until && !node.skip ? "failed" : "finished";

    if (state === "finished") this.#complete(nodeState);
    else if (state === "failed") this.failures.push(nodeState);
    else if (state === "running" && nodeState.cursor === 0) for (const body of nodeState.children) this.#reach(body);
    else if (state === "running") {
      this.#refuseIdling(node, loop);
      if (node.until || node.skip || this.dryRun) move("finished", iteration);
      else if (iteration + 1 >= node.maxIterations) move(atMax, iteration);
      else move("checking", iteration + 1);
    } else if (node.until || node.skip || iteration >= node.maxIterations) {
      const reason = node.skip ? "skipIf is set." : "Its loop ended before the first iteration.";
      for (const { record } of stepsBelow(nodeState)) {
        if (this.state.open.has(record)) this.state.change(record, { state: "skipped", reason });
      }
      move(atMax, Math.max(0, iteration - 1));
    } else {
      move("running", iteration);
      nodeState.cursor = 0;
      for (const body of nodeState.children) this.#register(body, [...loop.scope, iteration]);
    }
  }

  #refuseIdling(node: LoopNode, loop: LoopRecord): void {
    const { progress } = this.state;
    const streak = idleStreaks.get(loop);
    const length = streak?.progress === progress ? streak.length + 1 : 0;
    idleStreaks.set(loop, { progress, length });
    if (length < MOST_IDLE_ITERATIONS) return;
    const message = `Loop "${node.id}" has gone round ${length} times without running a task. Check its until, and why its tasks do not run.`;
    throw workflowError(message, node.source);
  }
}
