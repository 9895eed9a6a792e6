import { type State, type Tone, toneOf, wordsFor } from "../wording.ts";

const TICK = "M5 8.2l2.1 2.1L11 6";
/** Drawn on a disc, so that no state is told by its colour alone. */
const SHAPES: Record<Tone, string> = {
  good: TICK,
  ready: TICK,
  bad: "M5.7 5.7l4.6 4.6m0-4.6l-4.6 4.6",
  busy: "M8 4.2A3.8 3.8 0 1 1 4.2 8",
  waiting: "M8 4.6V8l2.2 1.4",
  person: "M8 4.6v3.8m0 2.8v.1",
  quiet: "M5.2 8h5.6",
  idle: "",
};

/** The radius of those that are hollow. A change that is proven and not merged must not look like one that is. */
const RINGS: Partial<Record<Tone, number>> = { idle: 6, ready: 7.25 };

/** `silent`: the text beside it says the same. */
export function Mark({ state, silent }: { state: State; silent?: boolean }) {
  const tone = toneOf(state);
  return (
    <svg class={`mark ${tone}`} viewBox="0 0 16 16" role="img" aria-label={wordsFor(state)} aria-hidden={silent}>
      <circle cx="8" cy="8" r={RINGS[tone] ?? 8} />
      <path d={SHAPES[tone]} />
    </svg>
  );
}

export function Badge({ state, children }: { state: State; children?: string }) {
  return (
    <span class={`badge ${toneOf(state)}`}>
      <Mark state={state} silent />
      {children ?? wordsFor(state)}
    </span>
  );
}
