// What OpenAI's two protocols share: their errors and their strict mode.

import { parseJson } from "../../system/parse-json.ts";
import type { HttpReply, Refusal } from "../wire-format.ts";

const ERRORS = {
  quota: [429, "usage_limit_reached", null, "The usage limit has been reached"],
  "rate-limit": [429, "tokens", "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM): Limit 30000."],
  billing: [
    429,
    "insufficient_quota",
    "insufficient_quota",
    "You exceeded your current quota, please check your plan and billing details.",
  ],
  auth: [401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."],
  overloaded: [503, "server_error", "server_is_overloaded", "The server is overloaded."],
  context: [
    400,
    "invalid_request_error",
    "context_length_exceeded",
    "Your input exceeds the context window of this model.",
  ],
  other: [500, "server_error", null, "The server had an error while processing your request."],
  invalid: [400, "invalid_request_error", null, "Invalid request"],
} as const;

export function refuse({ kind, message, reset }: Refusal): HttpReply {
  const [status, type, code, usual] = ERRORS[kind];
  const error = { message: message ?? usual, type, param: null, code };
  if (kind === "rate-limit") {
    error.message = message ?? `${usual} Please try again in ${reset.in}s.`;
    return { status, headers: { "retry-after": `${reset.in}` }, body: { error } };
  }
  if (kind !== "quota") return { status, body: { error } };
  const [window, minutes] = reset.in > 5 * 3600 ? ["secondary", "10080"] : ["primary", "300"];
  return {
    status,
    headers: {
      [`x-codex-${window}-used-percent`]: "100",
      [`x-codex-${window}-window-minutes`]: minutes,
      [`x-codex-${window}-reset-at`]: `${reset.at}`,
    },
    body: { error: { ...error, plan_type: "plus", resets_at: reset.at, resets_in_seconds: reset.in } },
  };
}

/** Tool arguments travel as JSON text, which a model may get wrong. */
export function readArguments(text: string): unknown {
  const value = parseJson(text);
  return value === undefined ? text : value;
}

export function writeArguments(input: unknown): string {
  return typeof input === "string" ? input : JSON.stringify(input);
}

const NOT_STRICT = ["oneOf", "allOf", "not", "if", "propertyNames", "patternProperties", "dependentRequired"];

/** Why strict mode would refuse a JSON Schema. */
export function strictFaults(name: string, schema: unknown): string[] {
  const faults = Object(schema).type === "object" ? [] : ["the root must be an object"];
  return [...faults, ...faultsIn(schema, "#")].map((fault) => `Invalid strict schema for ${name}: ${fault}`);
}

function faultsIn(schema: unknown, path: string): string[] {
  const node: Record<string, unknown> = Object(schema);
  const faults = NOT_STRICT.filter((word) => word in node).map((word) => `${path} may not use ${word}`);
  if (!["type", "anyOf", "$ref", "enum", "const"].some((word) => word in node)) faults.push(`${path} needs a type`);
  if ([node.type].flat().includes("object")) {
    if (node.additionalProperties !== false) faults.push(`${path} must set additionalProperties to false`);
    const required = new Set([node.required].flat());
    for (const key of Object.keys(Object(node.properties))) {
      if (!required.has(key)) faults.push(`${path} must list ${key} as required`);
    }
  }
  for (const word of ["properties", "anyOf", "$defs", "definitions"]) {
    for (const [key, child] of Object.entries(Object(node[word]))) {
      faults.push(...faultsIn(child, `${path}/${word}/${key}`));
    }
  }
  return node.items ? [...faults, ...faultsIn(node.items, `${path}/items`)] : faults;
}
