/** Hands out a list's steps in order, and then throws. Anything else is the step every time. */
export function playback<Step>(script: Step | readonly Step[]): () => Step {
  if (!isList(script)) return () => script;
  let calls = 0;
  return () => {
    const step = script[calls++];
    if (step === undefined) throw new Error(`The script has no step for call ${calls}. Add one, or use a function`);
    return step;
  };
}

function isList<Step>(script: Step | readonly Step[]): script is readonly Step[] {
  return Array.isArray(script);
}
