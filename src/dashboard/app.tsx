// The frame around every page, and which page a URL shows.
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { IssuePage } from "./converge/issue-page.tsx";
import { token } from "./data/api.ts";
import { connected } from "./data/live.ts";
import { useLocation, useTitle } from "./data/location.ts";
import { useShared } from "./data/shared.ts";
import { HomePage } from "./home/home-page.tsx";
import { NewTaskPage } from "./home/new-task.tsx";
import { helpIsOpen, KeyboardHelp } from "./keyboard.tsx";
import { LoginPage } from "./login.tsx";
import { Toast } from "./parts/actions.tsx";
import { Empty } from "./parts/text.tsx";
import { RunPage } from "./run/run-page.tsx";
import { RunsPage } from "./runs/runs-page.tsx";
import { SeatsPage } from "./seats/seats-page.tsx";
import { switchTheme } from "./theme.ts";

export function App() {
  const { pathname } = useLocation();
  const [, section = "", runId, tab = "", issueId] = pathname.split("/");
  const key = useShared(token);
  const main = useRef<HTMLElement>(null);
  // The link that led here is gone, and the keyboard would start again from the top.
  useEffect(() => {
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [pathname]);
  if (key === null) return <LoginPage />;
  return (
    <>
      <TopBar section={section} />
      <main ref={main} tabIndex={-1} key={key}>
        <Page key={`${section}/${runId}`} section={section} runId={runId} tab={tab} issueId={issueId} />
      </main>
      <Toast />
      <KeyboardHelp />
    </>
  );
}

function Page({ section, runId, tab, issueId }: { section: string; runId?: string; tab: string; issueId?: string }) {
  const [error] = useErrorBoundary();
  if (error) return <Empty title="This page could not be drawn">{String(error)}</Empty>;
  if (section === "runs" && runId && tab === "issues" && issueId) {
    return <IssuePage runId={decodeURIComponent(runId)} issueId={decodeURIComponent(issueId)} />;
  }
  if (section === "runs" && runId && (tab === "diff" || tab === "rounds")) {
    return <IssuePage runId={decodeURIComponent(runId)} part={tab === "diff" ? "changes" : tab} />;
  }
  if (section === "runs" && runId) return <RunPage runId={runId} tab={tab} />;
  if (section === "") return <HomePage />;
  if (section === "new") return <NewTaskPage />;
  if (section === "runs") return <RunsPage />;
  return section === "seats" ? <SeatsPage /> : <NotFound />;
}

function NotFound() {
  useTitle("Not found");
  return (
    <Empty title="There is no such page">
      <a href="/">Go to the overview</a>
    </Empty>
  );
}

const PLACES = { "": "Overview", runs: "Runs", seats: "Seats" };

function TopBar({ section }: { section: string }) {
  const isLive = useShared(connected);
  return (
    <header class="top">
      <a class="brand" href="/">
        <img src="/icon.svg" alt="Smithers" width="24" height="24" />
        <span aria-hidden="true">Smithers</span>
      </a>
      <nav aria-label="Main">
        {Object.entries(PLACES).map(([path, name]) => (
          <a href={`/${path}`} aria-current={section === path && "page"}>
            {name}
          </a>
        ))}
      </nav>
      <span class={isLive ? "link-state good" : "link-state bad"} aria-live="polite">
        {isLive ? "Live" : "Reconnecting…"}
      </span>
      <button type="button" class="icon-button" aria-label="Switch between light and dark" onClick={switchTheme}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="8" cy="8" r="6.25" fill="none" stroke="currentColor" stroke-width="1.5" />
          <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
        </svg>
      </button>
      <button type="button" class="icon-button wide-only" aria-label="Keyboard" onClick={() => helpIsOpen.set(true)}>
        ?
      </button>
    </header>
  );
}
