// The first page: what needs the person, what is ready, and what has happened since they last looked.
import { useEffect } from "preact/hooks";
import type { Overview, OverviewRow } from "../../operations/overview/types.ts";
import { headlineOf, isNews, SECTIONS, talliesOf } from "../../operations/overview/wording.ts";
import { post } from "../data/api.ts";
import { useLive } from "../data/live.ts";
import { navigate, useParameter, useTitle, withQuery } from "../data/location.ts";
import { Empty, Loaded, Some } from "../parts/text.tsx";
import { Clock } from "../parts/time.tsx";
import { dotted, formatCount, plain } from "../wording.ts";
import { Row } from "./row.tsx";

const FIRST_ROWS = 12;
const LOOK_EVERY_MS = 60_000;
const SPANS = { "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days" };

export function HomePage() {
  const since = useParameter("since");
  const live = useLive("/overview", { since });
  const needs = live.data?.needsYou.length;
  useTitle(needs ? `(${needs}) Overview` : "Overview");
  useLooks(live.data !== undefined && live.error === undefined && since === undefined);
  return (
    <Loaded from={live}>
      {(overview) =>
        overview.isEmpty ? (
          <Welcome />
        ) : (
          <>
            <Head overview={overview} span={since} />
            {overview.notices.map((notice) => (
              <p class="note waiting">{plain(notice)}</p>
            ))}
            {SECTIONS.map(([name, title]) => (
              <Section
                key={name}
                title={title}
                rows={overview[name]}
                since={isNews(name) ? overview.since : undefined}
              />
            ))}
            {SECTIONS.every(([name]) => overview[name].length === 0) && (
              <Empty title="All is quiet">
                Nothing is at work, and nothing has ended since <Clock at={overview.since} />.{" "}
                <a href="/runs">See earlier runs</a>
              </Empty>
            )}
          </>
        )
      }
    </Loaded>
  );
}

/** A page that is left open overnight is not being looked at, so only a person's own doing counts. */
function useLooks(isShown: boolean): void {
  useEffect(() => {
    if (!isShown) return;
    let last = -Infinity;
    function look() {
      if (document.hidden || Date.now() - last < LOOK_EVERY_MS) return;
      last = Date.now();
      // If it is lost, the next visit only shows a little more.
      post("/overview/looked", {}).catch(() => {});
    }
    const left = new AbortController();
    for (const sign of ["pointerdown", "keydown", "wheel"]) addEventListener(sign, look, { signal: left.signal });
    look();
    return () => left.abort();
  }, [isShown]);
}

function Head({ overview, span }: { overview: Overview; span?: string }) {
  return (
    <header class="page-head">
      <div>
        <h1>{headlineOf(overview)}</h1>
        <p class="muted">{dotted(...talliesOf(overview).map((tally) => tally.replaceAll(" ", "\u00a0")))}</p>
      </div>
      <div class="buttons">
        <select
          aria-label="Show what ended"
          value={span ?? ""}
          onChange={(event) => navigate(withQuery("/", { since: event.currentTarget.value || undefined }))}
        >
          <option value="">Since you last looked</option>
          {Object.entries({ ...(span && { [span]: `Since ${span}` }), ...SPANS }).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
        <a class="button primary" href="/new">
          New task
        </a>
      </div>
    </header>
  );
}

function Section({ title, rows, since }: { title: string; rows: OverviewRow[]; since?: string }) {
  if (rows.length === 0) return null;
  return (
    <section class="items" aria-label={title}>
      <h2 class="label">
        {title} <span class="muted">{formatCount(rows.length)}</span>
        {since && (
          <small class="muted">
            since <Clock at={since} />
          </small>
        )}
      </h2>
      <div class="card">
        <Some of={rows} first={FIRST_ROWS}>
          {(row) => <Row key={row.key} row={row} />}
        </Some>
      </div>
    </section>
  );
}

function Welcome() {
  return (
    <div class="welcome stack">
      <h1>Nothing has run yet</h1>
      <p class="muted">
        This page shows what needs you, what is ready to merge and what it cost. Start in a terminal, in your
        repository, and the work appears here.
      </p>
      <dl class="card">
        <dt>One change</dt>
        <dd>
          <code>smithers converge "Fix the failing test"</code>
        </dd>
        <dt>A folder of issues, overnight</dt>
        <dd>
          <code>smithers converge issues/ --merge</code>
        </dd>
        <dt>Each issue that gets the label on your forge</dt>
        <dd>
          <code>smithers watch</code>
        </dd>
      </dl>
    </div>
  );
}
