// Stays with a run that a cluster is running. Leaving never stops such a run: only Ctrl-C pauses it.
import { Planner } from "../../engine/planner.ts";
import { type RunResult, resultOf } from "../../engine/run-workflow.ts";
import { eventsAfter } from "../../store/events.ts";
import { closeRequest, openRequests } from "../../store/requests.ts";
import { messageOf, orUndefined } from "../../system/errors.ts";
import type { WorkflowDefinition } from "../../workflow/definition.ts";
import { loadWorkflow } from "../../workflow/loader.ts";
import { SchemaSet } from "../../workflow/schemas.ts";
import type { Launch, View } from "../driver.ts";
import { Monitor } from "../monitor.ts";
import type { ClusterRuns, Launched } from "./cluster-runs.ts";
import type { Replica } from "./replica.ts";

const VACANCY_CHECK_MS = 2_000;

/** For a view that never renders. */
const BLANK: WorkflowDefinition = { schemas: new SchemaSet({}), build: () => null, notices: [] };

export function launchOf(runs: ClusterRuns, launched: Launched): Launch {
  const { replica } = launched;
  let workflow: WorkflowDefinition | undefined;
  return {
    kind: replica.run.kind,
    atRest: !replica.isLive,
    monitor: new Monitor(replica.db),
    async prepareTree() {
      const place = await runs.placeOf(replica);
      workflow = place && (await loadWorkflow(place.file));
      return workflow !== undefined;
    },
    inBackground: async () => resultOf(replica.run),
    async inForeground(view, waitPolicy) {
      const result = await follow(runs, launched, view, waitPolicy !== "none", workflow);
      if (!replica.isLive || result.status === "paused") return { result };
      return { result, waking: { by: "temporal", text: "Temporal keeps it, and it goes on as soon as it can." } };
    },
  };
}

/** Returns when the run ends or pauses or, unless it `waits`, can only wait. */
async function follow(
  runs: ClusterRuns,
  { replica, after }: Launched,
  view: Omit<View, "close">,
  waits: boolean,
  workflow?: WorkflowDefinition,
): Promise<RunResult> {
  const { db, run, cache } = replica;
  const planner = new Planner(workflow ?? BLANK, cache.state, run);
  let interrupted = false;
  const interrupt = () => (interrupted = true);
  const show = () => {
    // If this fails, the run's own planner says what is wrong.
    if (workflow) orUndefined(() => planner.render());
    for (const { seq, ...event } of eventsAfter(db, run, after)) {
      after = seq;
      view.onEvent(event);
    }
  };

  // A second Ctrl-C ends this process at once.
  process.once("SIGINT", interrupt);
  try {
    view.onStart(run, planner);
    let [pausing, checkAt, told] = [false, 0, ""];
    for (show(); replica.isLive && (waits || !cache.mode.stalled); show()) {
      if (interrupted && !pausing) {
        pausing = true;
        await runs.request(replica, { kind: "pause" });
      }
      await relayReplies(runs, replica);
      if (Date.now() > checkAt) {
        const vacancy = (await runs.vacancyOf(replica, true).catch(messageOf)) ?? "";
        if (vacancy && vacancy !== told)
          view.onEvent({ type: "notice", runId: run.id, at: new Date().toISOString(), text: vacancy });
        if (vacancy && (pausing || !waits)) break;
        [checkAt, told] = [Date.now() + VACANCY_CHECK_MS, vacancy];
      }
      await runs.awaitNews(replica);
    }
    // The request is in the history, and comes before any work that a worker would start.
    return resultOf(pausing && replica.isLive ? { ...run, status: "paused" } : run);
  } finally {
    process.off("SIGINT", interrupt);
  }
}

/** What is typed at the terminal is left in the replica's store, as it would be in the user's. */
async function relayReplies(runs: ClusterRuns, replica: Replica): Promise<void> {
  for (const { id, request } of openRequests(replica.db, replica.run.num)) {
    const refusal = await runs.submit(replica.run.id, request).then(() => undefined, messageOf);
    closeRequest(replica.db, id, refusal);
  }
}
