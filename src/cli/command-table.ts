import type { Command } from "commander";

/** Only the command that was asked for is loaded. `define` gives it its arguments, flags and action. */
type ListedCommand = [summary: string, load: () => Promise<{ define(command: Command): void }>];

/** Under the headings, and in the order, that `--help` shows. */
export const COMMANDS: Record<string, Record<string, ListedCommand>> = {
  "Set up": {
    init: ["find your agents, and write a first workflow", () => import("./commands/init.ts")],
    agents: ["add, list and check accounts and agent CLIs", () => import("./commands/agents.ts")],
    usage: ["show how much quota each seat has spent", () => import("./commands/usage.ts")],
    upgrade: ["upgrade the project's Smithers, and adapt its workflows", () => import("./commands/upgrade.ts")],
  },
  "Start work": {
    converge: ["keep an agent at an issue until the change is proven", () => import("./commands/converge.ts")],
    verify: ["put an existing commit to the same proof, with no worker", () => import("./commands/verify.ts")],
    watch: ["take labelled issues to proven, merged pull requests", () => import("./commands/watch.ts")],
    up: ["run a workflow, or resume a run", () => import("./commands/up.ts")],
    code: ["have an agent work in this folder", () => import("./commands/code.ts")],
    graph: ["print a workflow's plan, and run nothing", () => import("./commands/graph.ts")],
  },
  "Watch a run": {
    ps: ["list runs", () => import("./commands/ps.ts")],
    status: ["show what needs you, or how one run stands", () => import("./commands/status.ts")],
    why: ["say what holds a run up, and what would help", () => import("./commands/why.ts")],
    inspect: ["list a run's tasks and attempts", () => import("./commands/inspect.ts")],
    output: ["print a task's output", () => import("./commands/output.ts")],
    diff: ["print an issue's change, with untested and flagged lines", () => import("./commands/diff.ts")],
    candidates: ["compare the candidates of an issue", () => import("./commands/candidates.ts")],
    "pr-text": ["print the pull request for a converged issue, and open none", () => import("./commands/pr-text.ts")],
    logs: ["print a run's events", () => import("./commands/logs.ts")],
  },
  "Act on a run": {
    approve: ["approve a task that waits for you", () => import("./commands/decide.ts")],
    deny: ["deny a task that waits for you", () => import("./commands/decide.ts")],
    answer: ["answer a task's question", () => import("./commands/answer.ts")],
    revise: ["give feedback on a change, or answer its worker", () => import("./commands/revise.ts")],
    merge: ["merge the commit of a proven issue", () => import("./commands/merge.ts")],
    pr: ["open the pull request for the commit of a proven issue", () => import("./commands/pr.ts")],
    close: ["give up an issue, or a failed run", () => import("./commands/close.ts")],
    steer: ["send a message to a run's agents", () => import("./commands/steer.ts")],
    send: ["send a value to a run's workflow", () => import("./commands/send.ts")],
    "retry-task": ["run a task again, and what depends on it", () => import("./commands/retry-task.ts")],
    restore: ["bring back the uncommitted work that a run began with", () => import("./commands/restore.ts")],
    cancel: ["end a run and stop its agents", () => import("./commands/cancel.ts")],
  },
  Serve: {
    gateway: ["wake parked runs, and serve the dashboard and the HTTP API", () => import("./commands/gateway.ts")],
    mcp: ["let your own agent start and steer runs, over MCP", () => import("./commands/mcp.ts")],
    worker: ["serve a project's runs for a Temporal server", () => import("./commands/worker.ts")],
  },
  Other: {
    sessions: ["open, list, steer and stop worker sessions", () => import("./commands/sessions.ts")],
    runtimes: ["list the runtimes that can run a session", () => import("./commands/runtimes.ts")],
    "apply-patch": ["apply a patch to all of its files or none", () => import("./commands/apply-patch.ts")],
    gc: ["remove old runs, their logs and their clean worktrees", () => import("./commands/gc.ts")],
  },
};
