const CONTEXT_WINDOWS = new Map<string, number>();

/** In tokens. Undefined for a model that the registry does not know. */
export function contextWindowOf(model: string | undefined): number | undefined {
  return CONTEXT_WINDOWS.get(model ?? "");
}
