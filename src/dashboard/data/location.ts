// All that chooses what is shown is in the URL, so every view can be linked to and Back always works.
import { useEffect } from "preact/hooks";
import { Shared, useShared } from "./shared.ts";

export type Query = Record<string, string | number | undefined>;
export type RunTab = "" | "issues" | "tasks" | "activity" | "output";

const current = new Shared(new URL(location.href));
addEventListener("popstate", () => current.set(new URL(location.href)));

export const useLocation = () => useShared(current);

export function useParameter(name: string): string | undefined {
  return useLocation().searchParams.get(name) ?? undefined;
}

export function navigate(to: string, how: "push" | "replace" = "push"): void {
  const url = new URL(to, location.href);
  const isNewPage = url.pathname !== location.pathname;
  history[how === "replace" || url.href === location.href ? "replaceState" : "pushState"](null, "", url);
  current.set(url);
  if (isNewPage) scrollTo(0, 0);
}

/** Links are plain anchors. This keeps an ordinary click on one of our own from loading the page again. */
export function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || link.hash || link.target || link.origin !== location.origin) return;
  if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(link.href);
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export function runUrl(runId: string, tab: RunTab = "", query?: Query): string {
  return withQuery(`/runs/${encodeURIComponent(runId)}${tab && `/${tab}`}`, query);
}

/** The page on which one issue of a convergence is reviewed and finished. */
export function issueUrl(runId: string, issueId: string, query?: Query): string {
  return withQuery(`${runUrl(runId)}/issues/${encodeURIComponent(issueId)}`, query);
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Smithers`;
  }, [title]);
}
