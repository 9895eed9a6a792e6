import type { LoopRecord, TaskRecord, Validated } from "../records/runs.ts";
import type { RunView } from "../workflow/context.ts";
import type { LoopNode, TaskNode } from "../workflow/tree.ts";
import { Growth } from "./growth.ts";
import { Output, OutputIndex } from "./outputs.ts";

type Scope = readonly number[];

export type TaskChange =
  | ({ state: "finished" } & Pick<TaskRecord, "outputKey" | "output">)
  | ({ state: "failed" | "skipped"; reason: string } & Pick<TaskRecord, "rungs">)
  | ({ state: "waiting" } & Required<Pick<TaskRecord, "wait">> & Pick<TaskRecord, "since">)
  | { state: "pending" | "running" | "cancelled" | "dropped" };

/** Hears every change that should be stored. */
export interface StateListener {
  task(record: TaskRecord): void;
  loop(record: LoopRecord): void;
}

const keyOf = (id: string, scope: Scope) => (scope.length === 0 ? id : `${id}\n${scope}`);
const NONE: readonly never[] = [];
const noReads = () => ({ loops: new Set<string>(), everyLoop: false });

export const loopHasEnded = (loop: LoopRecord | undefined) => loop?.state === "finished" || loop?.state === "failed";

/** What a run has recorded, in memory. It also knows whether the last render read anything that has changed since. */
export class RunState {
  listener: StateListener | undefined;
  /** The workflow function must run again. */
  stale = true;
  /** By `seq`. */
  readonly tasks: TaskRecord[] = [];
  /** The tasks that have yet to start, or are waiting. */
  readonly open = new Set<TaskRecord>();
  /** How many tasks have ended in this process, after an attempt or a wait. */
  progress = 0;
  readonly growth = new Growth();
  readonly #byKey = new Map<string, TaskRecord>();
  readonly #loops = new Map<string, LoopRecord>();
  /** For each loop id, the ids of the loops around it. */
  readonly #loopPaths = new Map<string, readonly string[]>();
  /** The same for each task that is in a loop. */
  readonly #taskPaths = new Map<string, readonly string[]>();
  readonly #outputsOf = new OutputIndex();
  readonly #outputsUnder = new OutputIndex();
  #rank = 0;
  #read = noReads();
  #rendered = false;
  /** Set only during a render. */
  #reading: ReturnType<typeof noReads> | undefined;

  constructor(tasks: readonly TaskRecord[] = [], loops: readonly LoopRecord[] = []) {
    for (const record of tasks) this.#addTask(record);
    for (const record of loops) this.#addLoop(record);
    this.reindex();
  }

  /** Call this after outputs have been removed or altered in place. */
  reindex(): void {
    this.#outputsOf.clear();
    this.#outputsUnder.clear();
    const produced = this.tasks.filter(({ output }) => output).sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
    for (const record of produced) this.#addOutput(record);
    this.#rank = produced.at(-1)?.rank ?? 0;
    this.stale = true;
    this.growth.forgetCauses();
  }

  findTask(nodeId: string, scope: Scope): TaskRecord | undefined {
    return this.#byKey.get(keyOf(nodeId, scope));
  }

  /** The loops in which a task was last recorded, if it was in any. */
  loopsAround(nodeId: string): readonly string[] | undefined {
    return this.#taskPaths.get(nodeId);
  }

  /** The record of a task that is in the tree now. */
  register(node: TaskNode, scope: Scope): TaskRecord {
    const known = this.findTask(node.id, scope);
    if (known?.state === "dropped") this.change(known, { state: "pending" });
    if (known?.loops.some((id, depth) => id !== node.loops[depth])) {
      // An edit has renamed a loop, or moved the task to another.
      known.loops = node.loops;
      this.#taskPaths.set(node.id, node.loops);
      this.listener?.task(known);
    }
    if (known && known.kind !== node.storedKind) {
      known.kind = node.storedKind;
      this.listener?.task(known);
    }
    if (known) return known;
    const { id: nodeId, loops, label, storedKind: kind } = node;
    const seq = this.tasks.length;
    const record: TaskRecord = {
      seq,
      nodeId,
      loops,
      scope,
      label,
      kind,
      generation: this.growth.add("task", nodeId) || undefined,
      state: "pending",
      attemptCount: 0,
      attempts: NONE,
    };
    this.#addTask(record);
    this.listener?.task(record);
    return record;
  }

  /** Stores an output that no task has made. */
  receive(nodeId: string, output: Validated): void {
    const seq = this.tasks.length;
    const record: TaskRecord = {
      seq,
      nodeId,
      loops: NONE,
      scope: NONE,
      state: "pending",
      attemptCount: 0,
      attempts: NONE,
    };
    this.#addTask(record);
    this.change(record, { state: "finished", output });
  }

  change(record: TaskRecord, change: TaskChange): void {
    if (change.state === "waiting" && JSON.stringify(change.wait) === JSON.stringify(record.wait)) return;
    record.wait = record.reason = record.rungs = undefined;
    Object.assign(record, change);
    this.#noteIfOpen(record);
    const tried = record.attemptCount > 0 || record.since !== undefined;
    if (change.state === "finished" || (change.state === "failed" && tried)) this.progress++;
    if (change.state === "finished") record.attempts = NONE;
    if (change.state === "finished" && change.output) {
      record.rank = ++this.#rank;
      this.#produced(record);
    }
    this.listener?.task(record);
  }

  /** Takes on a task as another process has recorded it. Returns false if `reindex` is now due. */
  adopt(given: TaskRecord): boolean {
    const known = this.tasks[given.seq];
    const had = known?.output && { value: known.output.value, rank: known.rank, key: known.outputKey };
    const record = known ?? { ...given };
    if (!known) this.#addTask(record);
    // JSON leaves out what has become undefined.
    for (const key of Object.keys(record)) Reflect.set(record, key, undefined);
    Object.assign(record, given);
    if (record.loops.length > 0) this.#taskPaths.set(record.nodeId, record.loops);
    this.#noteIfOpen(record);
    if (had) return had.value === record.output?.value && had.rank === record.rank && had.key === record.outputKey;
    if (record.output) this.#produced(record);
    return true;
  }

  adoptLoop(given: LoopRecord): void {
    const known = this.findLoop(given.id, given.scope);
    if (known) this.moveLoop(known, given.state, given.iteration);
    else this.#addLoop({ ...given });
  }

  /** The task's most recent record that has an output. */
  lastProduced(nodeId: string): TaskRecord | undefined {
    return this.#outputsOf.get(nodeId).at(-1)?.record;
  }

  lastUnder(key: string): TaskRecord | undefined {
    return this.#outputsUnder.get(key).at(-1)?.record;
  }

  get loops(): Iterable<LoopRecord> {
    return this.#loops.values();
  }

  findLoop(id: string, scope: Scope): LoopRecord | undefined {
    return this.#loops.get(keyOf(id, scope));
  }

  registerLoop({ id, loops }: LoopNode, scope: Scope): LoopRecord {
    const known = this.findLoop(id, scope);
    if (known) return known;
    const generation = this.growth.add("loop", id) || undefined;
    const record: LoopRecord = { id, loops, scope, iteration: 0, generation, state: "pending" };
    this.#addLoop(record);
    this.listener?.loop(record);
    return record;
  }

  moveLoop(record: LoopRecord, state: LoopRecord["state"], iteration: number): void {
    const moved = iteration !== record.iteration;
    record.state = state;
    record.iteration = iteration;
    const wasRead =
      (moved && this.#read.everyLoop) || ((moved || loopHasEnded(record)) && this.#read.loops.has(record.id));
    // What a new iteration adds is bounded by the loop, and so is of the loop's own generation.
    if (wasRead) this.#outdate((record.generation ?? 0) + Number(loopHasEnded(record)));
    if (state !== "checking") this.listener?.loop(record);
  }

  /** Notes what a render reads, in place of what the last one did. What a task's function reads is not noted. */
  noteReads<T>(render: () => T): T {
    this.#read = this.#reading = noReads();
    this.#outputsOf.forgetReads();
    this.#outputsUnder.forgetReads();
    this.stale = false;
    this.#rendered = true;
    try {
      return render();
    } finally {
      this.#reading = undefined;
    }
  }

  /** Whether a later render could differ from the last. */
  get wasRead(): boolean {
    return this.#read.everyLoop || this.#outputsOf.anyWasRead || this.#outputsUnder.anyWasRead;
  }

  /** The state as `ctx` reads it. */
  readonly view: RunView = {
    outputsOf: (nodeId) => this.#outputsOf.get(nodeId, !!this.#reading),
    outputsUnder: (key) => this.#outputsUnder.get(key, !!this.#reading),
    output: (nodeId, iteration) => {
      const last = this.#outputsOf.get(nodeId, !!this.#reading).at(-1);
      if (!last) return undefined;
      const { loops } = last.record;
      if (loops.length === 0) return iteration === undefined || iteration === 0 ? last : undefined;
      for (const id of loops) this.#reading?.loops.add(id);
      if (iteration === undefined) return this.#isCurrent(last.record) ? last : undefined;
      const wanted = this.findTask(nodeId, [...this.scopeOf(loops.slice(0, -1)), iteration]);
      return wanted?.output && new Output(wanted);
    },
    iteration: () => {
      const [only = 0, ...others] = Object.values(this.view.iterations());
      return others.length === 0 ? only : 0;
    },
    iterations: () => {
      if (this.#reading) this.#reading.everyLoop = true;
      const current = ([id, around]: [string, readonly string[]]) => [id, this.scopeOf([...around, id]).at(-1)];
      return Object.fromEntries([...this.#loopPaths].map(current));
    },
  };

  /** The present iteration of each of some nested loops. */
  scopeOf(loops: readonly string[]): Scope {
    const scope: number[] = [];
    for (const id of loops) scope.push(this.findLoop(id, scope)?.iteration ?? 0);
    return scope;
  }

  #isCurrent({ loops, scope }: TaskRecord): boolean {
    return loops.every((id, depth) => {
      const loop = this.findLoop(id, scope.slice(0, depth));
      return loopHasEnded(loop) || loop?.iteration === scope[depth];
    });
  }

  #addTask(record: TaskRecord): void {
    this.tasks.push(record);
    this.growth.add("task", record.nodeId, record.generation ?? 0);
    this.#byKey.set(keyOf(record.nodeId, record.scope), record);
    if (record.loops.length > 0) this.#taskPaths.set(record.nodeId, record.loops);
    this.#noteIfOpen(record);
  }

  #noteIfOpen(record: TaskRecord): void {
    if (record.state === "pending" || record.state === "waiting") this.open.add(record);
    else this.open.delete(record);
  }

  #addLoop(record: LoopRecord): void {
    this.#loops.set(keyOf(record.id, record.scope), record);
    const generation = this.growth.add("loop", record.id, record.generation ?? 0);
    if (this.#read.everyLoop && !this.#loopPaths.has(record.id)) this.#outdate(generation + 1);
    this.stale ||= this.#read.everyLoop;
    this.#loopPaths.set(record.id, record.loops);
  }

  #produced(record: TaskRecord): void {
    this.#addOutput(record);
    const wasRead = this.#outputsOf.wasRead(record.nodeId) || this.#outputsUnder.wasRead(record.outputKey ?? "");
    // Before the first render, there is no telling what it will read.
    if (wasRead || (this.stale && !this.#rendered)) this.#outdate((record.generation ?? 0) + 1);
  }

  /** Calls for a render, and says which generation that would add. */
  #outdate(generation: number): void {
    this.stale = true;
    this.growth.caused(generation);
  }

  #addOutput(record: TaskRecord): void {
    const output = new Output(record);
    this.#outputsOf.add(record.nodeId, output);
    if (record.outputKey !== undefined) this.#outputsUnder.add(record.outputKey, output);
  }
}

export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
