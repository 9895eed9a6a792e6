import type { RunEvent } from "../../records/events.ts";
import type { View } from "../../runs/driver.ts";
import type { Monitor } from "../../runs/monitor.ts";
import { messageOf } from "../../system/errors.ts";
import { eventLine, openQuestions, replyHint } from "../event-lines.ts";
import { beforeSuspend } from "../signals.ts";
import { isSetback, oneLine, plain, usesColour } from "../text.ts";
import { Asker } from "./asker.ts";
import { draw, showsWhole } from "./draw.ts";
import { Screen } from "./screen.ts";
import { Tracker } from "./tracker.ts";

const FRAME_MS = 100;
/** The pause after a frame is this many times what the frame took, so a huge run is drawn less often. */
const REST_FACTOR = 30;
const LONGEST_PAUSE_MS = 5_000;
const MOST_REMEMBERED = 1_000;

/** A tree of the run's tasks, redrawn in place. With `asks`, it also takes approvals and answers from the keyboard. */
export function liveView(monitor: Monitor, asks: boolean, temporal?: string): View {
  const screen = new Screen();
  const colour = usesColour(process.stderr);
  let tracker: Tracker | undefined;
  let asker: Asker | undefined;
  let timer: NodeJS.Timeout | undefined;
  let forgetSuspend: (() => void) | undefined;
  let lastCost = 0;
  let news: string[] = [];
  const told = new Set<string>();

  /** A thousand tasks that meet one wall are one piece of news. */
  function isNew(key: string): boolean {
    if (told.has(key)) return false;
    if (told.size >= MOST_REMEMBERED) told.clear();
    told.add(key);
    return true;
  }

  function frame(): void {
    const began = performance.now();
    guarded(() => {
      if (!tracker) return;
      const window = { ...screen.size, colour };
      const prompt = asker?.refresh();
      if (prompt && !showsWhole(prompt.text, window) && isNew(prompt.text)) news.push(plain(prompt.text));
      screen.print(news.splice(0));
      screen.show(draw({ ...tracker.scene(Date.now()), prompt }, window), prompt !== undefined);
    });
    // One slow frame may only mean a busy machine.
    const cost = performance.now() - began;
    schedule(Math.min(LONGEST_PAUSE_MS, Math.max(FRAME_MS, REST_FACTOR * Math.min(cost, lastCost))));
    lastCost = cost;
  }

  function schedule(afterMs = 0): void {
    clearTimeout(timer);
    if (tracker) timer = setTimeout(frame, afterMs);
  }

  /** A run must not suffer for its picture. */
  function guarded(act: () => void): void {
    try {
      act();
    } catch (error) {
      const text = `Cannot draw the run: ${oneLine(messageOf(error))}`;
      if (isNew(text)) screen.print([text]);
    }
  }

  function onEvent(event: RunEvent): void {
    guarded(() => {
      tracker?.hear(event);
      const key = newsKey(event, asks);
      if (key !== undefined && isNew(key))
        news.push([eventLine(event), replyHint(event, temporal)].filter(Boolean).join("\n"));
    });
  }

  function onResize(): void {
    screen.eraseRewrapped();
    frame();
  }

  /** The first frame after `fg` takes the terminal again. */
  function onSuspend(): void {
    asker?.release();
    screen.erase();
  }

  function close(): void {
    clearTimeout(timer);
    forgetSuspend?.();
    process.off("exit", close).stderr.off("resize", onResize);
    guarded(() => {
      asker?.release();
      screen.print(news);
      if (tracker) screen.print(["", ...draw(tracker.scene(Date.now()), { ...screen.size, colour }), ""]);
    });
    screen.close();
    [tracker, news] = [undefined, []];
  }

  return {
    onStart(run, planner) {
      forgetSuspend = beforeSuspend(onSuspend);
      process.on("exit", close).stderr.on("resize", onResize);
      guarded(() => {
        tracker = new Tracker(monitor, run, planner);
        if (asks) asker = new Asker(monitor, run, planner, schedule);
        else openQuestions(run, planner.state.open).forEach(onEvent);
      });
      frame();
    },
    onEvent,
    close,
  };
}

/** What makes an event worth a lasting line above the tree, if anything does. */
function newsKey(event: RunEvent, asks: boolean): string | undefined {
  if (event.type === "notice") return event.at + event.text;
  if (event.type === "task")
    return !asks && event.waitingFor === "waiting-approval" ? event.at + event.nodeId : undefined;
  if (event.type !== "attempt-ended" || !isSetback(event.outcome)) return undefined;
  // The same failure is news again in another ten minutes.
  return [event.at.slice(0, 15), event.seat, event.model, event.outcome, event.error].join();
}
