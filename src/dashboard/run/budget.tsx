// The form that resumes a run whose budget is spent.
import type { Budget } from "../../records/runs.ts";
import type { Spent } from "../../runs/status.ts";
import { formatDuration, parseDuration } from "../../system/duration.ts";
import { post, Refusal } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { useRead } from "../data/live.ts";
import { AskFirst } from "../parts/actions.tsx";
import { dotted, formatCost, formatCount, formatSpend } from "../wording.ts";

type Limit = keyof Budget;
type Typed = Partial<Record<Limit, string>>;

/** The type makes sure that each limit has a field. */
const LIMITS: Record<Limit, { label: string; format(limit: number): string; used?(spent: Spent): string | false }> = {
  costUsd: {
    label: "Cost in dollars",
    format: formatCost,
    used: ({ costUsd, partlyPriced }) => costUsd !== null && formatSpend(costUsd, partlyPriced),
  },
  tokens: { label: "Tokens", format: formatCount, used: ({ tokens }) => tokens !== null && formatCount(tokens) },
  attempts: { label: "Attempts", format: formatCount, used: ({ attempts }) => formatCount(attempts) },
  timeMs: { label: "Time from now", format: formatDuration },
  growth: { label: "Added tasks", format: formatCount },
};
// The keys of a Record are those of its type.
const NAMES = Object.keys(LIMITS) as Limit[];
const NUMBER = { type: "number", min: 0, step: "any" } as const;

export function RaiseBudget({ runId, suggested = {} }: { runId: string; suggested?: Budget }) {
  const [draft, setDraft] = useDraft<Typed>(`budget:${runId}`, {});
  const typed: Typed = { growth: suggested.growth?.toString(), ...draft };
  const resume = async () => {
    const given = NAMES.flatMap((name) => (typed[name]?.trim() ? [[name, read(name, typed[name])]] : []));
    const receipt = await post("/runs/:runId/resume", { budget: Object.fromEntries(given) }, runId);
    setDraft({});
    return receipt;
  };
  return (
    <AskFirst label="Resume" title="Resume with a larger budget" confirm="Resume" work={resume}>
      <p class="muted">A limit includes what the run has used so far. One that you leave empty stays as it is.</p>
      <div class="limits">
        <Fields runId={runId} typed={typed} onInput={(name, text) => setDraft({ ...draft, [name]: text })} />
      </div>
    </AskFirst>
  );
}

function read(name: Limit, text: string): number {
  const limit = name === "timeMs" ? parseDuration(text) : Number(text);
  if (limit) return limit;
  throw new Refusal(
    `${LIMITS[name].label}: give ${name === "timeMs" ? "a time such as 45m or 8h" : "a number above 0"}.`,
    400,
  );
}

function Fields({ runId, typed, onInput }: { runId: string; typed: Typed; onInput(name: Limit, text: string): void }) {
  const { budget, spent } = useRead("/runs/:runId", { runId }).data ?? {};
  return NAMES.map((name) => {
    const { label, format, used } = LIMITS[name];
    const [limit, soFar] = [budget?.[name], spent && used?.(spent)];
    const kind = name === "timeMs" ? { placeholder: "such as 45m or 8h" } : NUMBER;
    return (
      <label key={name} class="field">
        <span>
          {label}{" "}
          <span class="muted small">
            {dotted(limit !== undefined && `limit ${format(limit)}`, soFar && `used ${soFar}`)}
          </span>
        </span>
        <input {...kind} value={typed[name] ?? ""} onInput={(event) => onInput(name, event.currentTarget.value)} />
      </label>
    );
  });
}
