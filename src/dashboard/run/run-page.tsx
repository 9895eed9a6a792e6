// One run: how it stands, what holds it up, and a tab for each way of looking at it.
import type { ComponentChildren, FunctionComponent } from "preact";
import type { RunView } from "../../operations/api-types.ts";
import { hasEnded } from "../../records/runs.ts";
import type { Status } from "../../runs/status.ts";
import { IssueList } from "../converge/issue-list.tsx";
import { useRunView } from "../data/live.ts";
import { type RunTab, runUrl, useParameter, useTitle } from "../data/location.ts";
import { Badge } from "../parts/state.tsx";
import { Empty, Loaded } from "../parts/text.tsx";
import { Clock, Elapsed, Verdict } from "../parts/time.tsx";
import { dotted, folderName, formatCost, formatCount, formatTokens, plain } from "../wording.ts";
import { RunControls } from "./controls.tsx";
import { OutputTab } from "./output-tab.tsx";
import { TasksTab } from "./tasks-tab.tsx";
import { Transcript } from "./transcript.tsx";
import { Why } from "./why.tsx";

const TABS: { path: RunTab; label: string; Tab: FunctionComponent<{ view: RunView }>; ofConvergence?: true }[] = [
  { path: "issues", label: "Issues", Tab: IssueList, ofConvergence: true },
  { path: "tasks", label: "Tasks", Tab: TasksTab },
  { path: "activity", label: "Activity", Tab: ActivityTab },
  { path: "output", label: "Output", Tab: OutputTab },
];

/** `runId` is as the URL has it. */
export function RunPage({ runId, tab }: { runId: string; tab: string }) {
  const loading = useRunView(decodeURIComponent(runId));
  const hasTask = useParameter("task") !== undefined;
  useTitle(loading.data?.view.run.name ?? "Run");
  return (
    <Loaded from={loading}>
      {({ view, isWhole }) => {
        const tabs = TABS.filter(({ ofConvergence }) => view.converges || !ofConvergence);
        const open = tab || (view.converges && !hasTask ? "issues" : "tasks");
        const Tab = tabs.find(({ path }) => path === open)?.Tab;
        return (
          <>
            <Head run={view.run} />
            <Why view={view} />
            <nav class="tabs" aria-label="Views of the run">
              {tabs.map(({ path, label }) => (
                <a key={path} href={runUrl(view.run.runId, path)} aria-current={path === open && "page"}>
                  {label}
                </a>
              ))}
            </nav>
            <Loaded from={{ data: isWhole ? view : undefined }}>
              {(view) => (Tab ? <Tab view={view} /> : <Empty title="This run has no such view" />)}
            </Loaded>
          </>
        );
      }}
    </Loaded>
  );
}

function Head({ run }: { run: Status }) {
  const { runId, name, status, verdict, counts, spent, cwd, createdAt, updatedAt } = run;
  const ended = hasEnded(status);
  return (
    <header class="run-head">
      <div class="page-head">
        <div>
          <p class="muted small">{dotted(folderName(cwd), runId)}</p>
          <h1>
            {plain(name)} <Badge state={status} />
          </h1>
          <p class="verdict">
            <Verdict>{verdict}</Verdict>
          </p>
        </div>
        <RunControls run={run} />
      </div>
      <dl class="totals">
        <Total name="Tasks done">
          {formatCount(counts.finished + counts.skipped)} <span class="muted">of {formatCount(counts.total)}</span>
        </Total>
        <Total name="Started">
          <Clock at={createdAt} />
        </Total>
        <Total name={ended ? "Took" : "So far"}>
          <Elapsed from={createdAt} to={ended ? updatedAt : undefined} />
        </Total>
        {spent.attempts > 0 && (
          <>
            <Total name="Tokens">
              <Sum of={spent.tokens} isPartial={spent.partlyCounted} format={formatTokens} />
            </Total>
            <Total name="Cost">
              <Sum of={spent.costUsd} isPartial={spent.partlyPriced} format={formatCost} />
            </Total>
          </>
        )}
      </dl>
    </header>
  );
}

function Total({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** What an agent did not report is never taken for zero. */
function Sum({ of, isPartial, format }: { of: number | null; isPartial: boolean; format(sum: number): string }) {
  if (of === null) return <span class="muted">Unknown</span>;
  return (
    <>
      {isPartial && <span class="muted">at least </span>}
      {format(of)}
    </>
  );
}

function ActivityTab({ view }: { view: RunView }) {
  return (
    <section class="card activity" aria-label="Activity">
      <Transcript run={view.run} />
    </section>
  );
}
