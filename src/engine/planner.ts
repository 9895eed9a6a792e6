import { workflowError } from "../loader/author-errors.ts";
import type { Validated } from "../records/runs.ts";
import { decode } from "../system/codec.ts";
import { type Ctx, createContext } from "../workflow/context.ts";
import type { WorkflowDefinition } from "../workflow/definition.ts";
import { render } from "../workflow/render.ts";
import type { Tree } from "../workflow/tree.ts";
import { ChangingIds } from "./changing-ids.ts";
import { LoopIds } from "./loop-ids.ts";
import { ExecutionPlan } from "./plan.ts";
import type { RunState } from "./state.ts";

const MOST_IDLE_GENERATIONS = 500;

/** Keeps a plan in step with a workflow, whose function it runs only when something that it read has changed. */
export class Planner {
  readonly ctx: Ctx;
  readonly #loopIds = new LoopIds();
  readonly #changingIds: ChangingIds;
  #tree: Tree | undefined;
  #plan: ExecutionPlan | undefined;
  #startsOver = false;

  constructor(
    readonly workflow: WorkflowDefinition,
    readonly state: RunState,
    run: { id: string; input: Validated },
  ) {
    this.ctx = createContext(workflow.schemas, state.view, { runId: run.id, input: decode(run.input.value) });
    this.#changingIds = new ChangingIds(state, () => render(workflow, this.ctx));
  }

  /** The tree for the state as it is now. Rendering records nothing. */
  render(): Tree {
    if (this.#tree && !this.state.stale) return this.#tree;
    this.#tree = undefined;
    this.#tree = this.state.noteReads(() => render(this.workflow, this.ctx));
    this.#loopIds.restore(this.#tree, this.state);
    this.state.growth.rendered(this.#tree);
    return this.#tree;
  }

  /** For onlookers, who must not cause a render. Missing if the last one threw. */
  get lastTree(): Tree | undefined {
    return this.#tree;
  }

  /** The last plan, which may be out of date. */
  get plan(): ExecutionPlan {
    return this.#plan ?? this.advance();
  }

  /** Tasks that the plan has got past have been reset, so the next one must be made afresh. */
  startOver(): void {
    this.#startsOver = true;
  }

  /** A plan that has gone as far as it can. It is a new one if a render has changed the tree's shape. */
  advance(): ExecutionPlan {
    const before = this.#plan;
    const { growth } = this.state;
    let first: number | undefined;
    do {
      const tree = this.render();
      first ??= growth.generation;
      if (this.#plan && this.#plan.tree !== tree && !this.#plan.follow(tree))
        this.#changingIds.check(this.#plan.tree, tree);
      if (growth.generation - first > MOST_IDLE_GENERATIONS) {
        throw workflowError("Each render adds a loop, and no task gets to run. Give every <Loop> a fixed id.");
      }
      if (this.#plan?.tree !== tree || this.#startsOver) this.#plan = new ExecutionPlan(tree, this.state, this.#plan);
      this.#startsOver = false;
      this.#plan.advance();
    } while (this.state.stale);
    if (this.#plan !== before) this.#plan.tidy();
    return this.#plan;
  }
}
