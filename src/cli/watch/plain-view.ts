import type { View } from "../../runs/driver.ts";
import { counted } from "../../system/wording.ts";
import { eventLine, openQuestions, replyHint } from "../event-lines.ts";
import { say } from "../print.ts";
import { oneLine } from "../text.ts";

const FLUSH_MS = 50;

/** A line for each step of the run, for pipes and files. What agents say along the way is left to `logs`. */
export function plainView(temporal?: string): View {
  let lines: string[] = [];
  const flush = () => {
    if (lines.length > 0) say(lines.join("\n"));
    lines = [];
  };
  const onEvent: View["onEvent"] = (event) => {
    const line = event.type === "agent" ? undefined : eventLine(event);
    if (!line) return;
    if (lines.push(line) === 1) setTimeout(flush, FLUSH_MS);
    const hint = replyHint(event, temporal);
    if (hint) lines.push(hint);
  };
  return {
    onStart(run, { state }) {
      const { id, name } = run;
      const finished = state.tasks.reduce((count, task) => count + Number(task.state === "finished"), 0);
      say(`Run ${id} (${oneLine(name)})${finished > 0 ? `, with ${counted(finished, "task")} already finished` : ""}`);
      openQuestions(run, state.open).forEach(onEvent);
    },
    onEvent,
    close: flush,
  };
}
