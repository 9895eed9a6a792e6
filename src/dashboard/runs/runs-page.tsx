// All runs, those that need a person first.

import type { Approval, RunRow } from "../../operations/api-types.ts";
import { hasEnded, RUN_STATUSES } from "../../records/runs.ts";
import { counted } from "../../system/wording.ts";
import { useLive } from "../data/live.ts";
import { navigate, runUrl, useParameter, useTitle, withQuery } from "../data/location.ts";
import { Mark } from "../parts/state.tsx";
import { Empty, Loaded, Some } from "../parts/text.tsx";
import { Clock, Countdown, Elapsed } from "../parts/time.tsx";
import { dotted, folderName, plain, type State, toneOf, wordsFor } from "../wording.ts";
import { Question } from "./question.tsx";

const PAGE = 100;
const DAY_MS = 86_400_000;
const SECTIONS = ["Needs you", "Under way", "Ended in the last 24 hours", "Earlier"] as const;

function sectionOf({ needsPerson, status, updatedAt }: RunRow): (typeof SECTIONS)[number] {
  if (needsPerson) return "Needs you";
  if (!hasEnded(status)) return "Under way";
  return Date.now() - Date.parse(updatedAt) < DAY_MS ? "Ended in the last 24 hours" : "Earlier";
}

export function RunsPage() {
  useTitle("Runs");
  const status = useParameter("status");
  const page = Math.max(1, Number.parseInt(useParameter("page") ?? "", 10) || 1);
  const list = useLive("/runs", { status, limit: PAGE, offset: (page - 1) * PAGE });
  const approvals = useLive("/approvals").data?.approvals ?? [];
  return (
    <>
      <header class="page-head">
        <div>
          <h1>Runs</h1>
          <p class="muted">{list.data ? counted(list.data.total, "run") : "\u00a0"}</p>
        </div>
        <select
          aria-label="Status"
          value={status ?? ""}
          onChange={(event) => navigate(withQuery("/runs", { status: event.currentTarget.value || undefined }))}
        >
          <option value="">All runs</option>
          {RUN_STATUSES.map((each) => (
            <option value={each}>{wordsFor(each)}</option>
          ))}
        </select>
      </header>
      <Loaded from={list}>
        {({ runs, total }) => (
          <>
            {SECTIONS.map((title) => (
              <Section title={title} runs={runs.filter((run) => sectionOf(run) === title)} approvals={approvals} />
            ))}
            {runs.length === 0 && <NoRuns filtered={status !== undefined || total > 0} />}
            {total > PAGE && <Pages page={page} total={total} status={status} />}
          </>
        )}
      </Loaded>
    </>
  );
}

function Section({ title, runs, approvals }: { title: string; runs: RunRow[]; approvals: Approval[] }) {
  if (runs.length === 0) return null;
  return (
    <section aria-label={title}>
      <h2 class="label">{title}</h2>
      <ul class="card runs">
        {runs.map((run) => (
          <li key={run.runId}>
            <Row run={run} />
            <Some of={approvals.filter(({ runId }) => runId === run.runId)} first={2}>
              {(approval) => <Question key={`${approval.scope}:${approval.nodeId}`} {...approval} />}
            </Some>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Row({ run }: { run: RunRow }) {
  const { runId, name, status, cwd, error, resumesAt, createdAt, updatedAt } = run;
  const isOrphan = status === "running" && run.pid === undefined && !run.temporal;
  const state: State = isOrphan ? "no-owner" : run.needsPerson && status === "running" ? "waiting-approval" : status;
  const ended = hasEnded(status);
  return (
    <a class="run-row" href={runUrl(runId)} data-stop>
      <Mark state={state} silent />
      <span class="run-name">
        <strong>{plain(name)}</strong> <span class="muted">{dotted(folderName(cwd), runId)}</span>
      </span>
      <span class={`run-state ${toneOf(state)}`}>
        {wordsFor(state)}
        {resumesAt && !ended && !run.needsPerson && (
          <span class="muted">
            , resumes <Countdown to={resumesAt} />
          </span>
        )}
      </span>
      <span class="run-time muted wide-only">
        <Elapsed from={createdAt} to={ended ? updatedAt : undefined} />
      </span>
      <span class="run-time muted">
        <Clock at={ended ? updatedAt : createdAt} />
      </span>
      {error && status !== "cancelled" && <span class="run-error muted">{plain(error.message.slice(0, 300))}</span>}
    </a>
  );
}

function NoRuns({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty title="No runs here">
      <a href="/runs">See all runs</a>
    </Empty>
  ) : (
    <Empty title="No runs yet">
      Start one with <code>smithers up workflow.tsx</code> or <code>smithers converge</code>, and it appears here.
    </Empty>
  );
}

function Pages({ page, total, status }: { page: number; total: number; status?: string }) {
  const last = Math.ceil(total / PAGE);
  const link = (to: number, label: string) => (
    <a class="button" href={withQuery("/runs", { status, page: to })} onClick={() => scrollTo(0, 0)}>
      {label}
    </a>
  );
  return (
    <nav class="buttons end" aria-label="Pages">
      <span class="muted">
        Page {page} of {last}
      </span>
      {page > 1 && link(Math.min(page - 1, last), "Previous")}
      {page < last && link(page + 1, "Next")}
    </nav>
  );
}
