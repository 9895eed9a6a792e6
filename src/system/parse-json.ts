/** Undefined for a text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined for a text that is not a JSON object. */
export function parseJsonObject(text: string): unknown {
  return text.trimStart().startsWith("{") ? parseJson(text) : undefined;
}
