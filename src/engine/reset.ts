import type { LoopRecord, TaskRecord } from "../records/runs.ts";
import { sharedDepth, type Tree } from "../workflow/tree.ts";
import { type NodeState, nodeStatesOf } from "./node-state.ts";
import type { Planner } from "./planner.ts";
import { append, type RunState } from "./state.ts";

/** Gives a task its retries back, and forgets its result. Its attempts stay on record. */
export function resetTask(state: RunState, record: TaskRecord): void {
  record.output = record.outputKey = record.rank = record.reply = record.since = undefined;
  record.forgiven = record.attemptCount;
  record.attempts = [];
  state.change(record, { state: "pending" });
}

/** Resets tasks and whatever came of them, and takes the loops around them back to the earliest one's iteration. */
export function resetFrom(planner: Planner, targets: readonly TaskRecord[]): void {
  const done = new Set<TaskRecord>();
  for (const peers of byIteration(targets)) {
    const [first, ...rest] = peers.filter((target) => !done.has(target));
    if (first) resetPeers(planner, [first, ...rest], done);
  }
}

/** Why `resetFrom` must not be given `targets`, nor `resetTask` those that are `alone`, if either must not. */
export function whyIrreversible(planner: Planner, targets: readonly TaskRecord[], alone: readonly TaskRecord[] = []) {
  if (targets.length + alone.length === 0) return undefined;
  const tree = planner.render();
  const reasonOf = ({ nodeId, state }: TaskRecord) => state === "finished" && tree.tasks.get(nodeId)?.irreversible;
  const kept = planner.state.tasks.filter(reasonOf);
  if (kept.length === 0) return undefined;
  const reaches = byIteration(targets).map((peers) => reachOf(peers, tree));
  const isReset = (task: TaskRecord) => alone.includes(task) || reaches.some(({ hasTask }) => hasTask(task));
  let lost = kept.find(isReset);
  if (!lost && targets.length > 0) {
    const after = treeWithout(planner, planner.state.tasks.filter(isReset));
    lost = kept.find((task) => !after.tasks.has(task.nodeId) && reaches.some(({ affected }) => affected(task, true)));
  }
  return lost && `That would take back "${lost.nodeId}", so nothing was done. ${reasonOf(lost)}`;
}

/** Only a render shows which tasks are there because of an output. The records end as they were. */
function treeWithout(planner: Planner, records: readonly TaskRecord[]): Tree {
  const outputs = new Map(records.map((record) => [record, record.output]));
  try {
    for (const record of records) record.output = undefined;
    planner.state.reindex();
    return planner.render();
  } finally {
    for (const [record, output] of outputs) record.output = output;
    planner.state.reindex();
    planner.render();
  }
}

/** Tasks in the same iteration of the same loops. */
type Peers = [TaskRecord, ...TaskRecord[]];

function byIteration(targets: readonly TaskRecord[]): Peers[] {
  const groups = new Map<string, TaskRecord[]>();
  for (const target of targets) append(groups, `${target.loops}\n${target.scope}`, target);
  // Each was made for its first task.
  return [...groups.values()] as Peers[];
}

/** What starts afresh if these do. */
function reachOf(peers: Peers, tree: Tree) {
  const [target] = peers;
  const following = followersOf(peers, tree);
  const affected = ({ loops, scope }: TaskRecord | LoopRecord, follows: boolean) => {
    const shared = scope.slice(0, sharedDepth(loops, target.loops));
    const differs = shared.findIndex((iteration, depth) => iteration !== target.scope[depth]);
    return differs < 0 ? follows : (shared[differs] ?? 0) > (target.scope[differs] ?? 0);
  };
  return {
    affected,
    hasTask: (task: TaskRecord) => affected(task, following.tasks.has(task.nodeId)),
    hasLoop: (loop: LoopRecord) => affected(loop, following.loops.has(loop.id)),
  };
}

function resetPeers(planner: Planner, peers: Peers, done: Set<TaskRecord>): void {
  const { state } = planner;
  const [target] = peers;
  const before = planner.render();
  const { affected, hasTask, hasLoop } = reachOf(peers, before);

  for (const loop of state.loops) {
    const depth = loop.scope.length;
    const around = target.loops[depth] === loop.id && loop.scope.every((n, index) => n === target.scope[index]);
    if (around) state.moveLoop(loop, "running", target.scope[depth] ?? 0);
    else if (hasLoop(loop)) state.moveLoop(loop, "pending", 0);
  }
  for (const record of new Set([...peers, ...state.tasks.filter(hasTask)])) {
    resetTask(state, record);
    done.add(record);
  }
  state.reindex();

  // A task that was there only because of an output that is now gone depended on it too, through `ctx`.
  const after = planner.render();
  for (const record of state.tasks) {
    const vanished = before.tasks.has(record.nodeId) && !after.tasks.has(record.nodeId);
    if (vanished && affected(record, true)) resetTask(state, record);
  }
  state.reindex();
}

/** The ids of all that cannot start before a task has ended: by a dependency, or by its position in a sequence. */
function followersOf(peers: Peers, tree: Tree): { tasks: Set<string>; loops: Set<string> } {
  const [target] = peers;
  const { byId } = nodeStatesOf(tree.root);
  const consumers = new Map<string, NodeState[]>();
  for (const nodeState of byId.values()) {
    for (const { id } of nodeState.node.kind === "task" ? nodeState.node.dependencies : [])
      append(consumers, id, nodeState);
  }
  const found = { tasks: new Set<string>(), loops: new Set<string>() };
  // Nodes that start afresh, and nodes that only end afresh. Iterating a Set also visits what is added meanwhile.
  const restarted = new Set<NodeState>();
  const reopened = new Set<NodeState>();
  const restart = (nodeState: NodeState) => {
    if (restarted.has(nodeState)) return;
    restarted.add(nodeState);
    reopened.add(nodeState);
    if (nodeState.node.kind === "task") found.tasks.add(nodeState.node.id);
    if (nodeState.node.kind === "loop") found.loops.add(nodeState.node.id);
    for (const child of nodeState.children) restart(child);
  };

  for (const { nodeId } of peers) {
    const start = byId.get(nodeId);
    if (start) restart(start);
    for (const consumer of consumers.get(nodeId) ?? []) restart(consumer);
  }
  // Whoever reads a rewound loop from outside read a last iteration that is now undone.
  for (const { node } of target.loops.length > 0 ? byId.values() : []) {
    if (node.kind !== "task") continue;
    const depth = sharedDepth(node.loops, target.loops);
    for (const consumer of consumers.get(node.id) ?? []) {
      if (consumer.node.kind === "task" && sharedDepth(consumer.node.loops, target.loops) < depth) restart(consumer);
    }
  }
  const nextOf = new Map<NodeState, NodeState | undefined>();
  for (const nodeState of reopened) {
    const { node, parent } = nodeState;
    for (const consumer of node.kind === "task" ? (consumers.get(node.id) ?? []) : []) restart(consumer);
    if (node.kind === "loop" && !target.loops.includes(node.id)) restart(nodeState);
    if (!parent) continue;
    reopened.add(parent);
    if (parent.node.kind !== "sequence") continue;
    if (!nextOf.has(nodeState))
      for (const [index, child] of parent.children.entries()) nextOf.set(child, parent.children[index + 1]);
    const next = nextOf.get(nodeState);
    if (next) restart(next);
  }
  return found;
}
