import type { ZodType } from "zod";
import { parseJson } from "../../system/parse-json.ts";
import { type JsonSchema, jsonSchemaOf, schemaInstructions } from "../structured/json-schema.ts";
import { strictSchemaOf } from "../structured/strict-schema.ts";
import type { SdkProvider } from "./provider.ts";

/** How a model is asked for a structured answer. */
export interface AnswerFormat {
  /** For the API's own schema mode. */
  jsonSchema?: JsonSchema;
  /** To append to the prompt. */
  instructions: string;
  /** The answer as data, or undefined if it has to be looked for in the text. */
  read(text: string): unknown;
}

export function promptFormat(schema?: ZodType): AnswerFormat {
  return { instructions: schema ? schemaInstructions(schema) : "", read: () => undefined };
}

/** Undefined if the API's schema mode cannot express `schema`. */
export function nativeFormat(schema: ZodType, dialect: SdkProvider["schemas"]): AnswerFormat | undefined {
  // No vendor takes more than this subset reliably: Anthropic, for one, would force a record to be empty.
  const strict = strictSchemaOf(schema);
  if (!strict) return undefined;
  const plain = dialect === "plain";
  if (plain && JSON.stringify(strict.jsonSchema).includes('"$ref":')) return undefined;
  return {
    jsonSchema: plain ? jsonSchemaOf(schema) : strict.jsonSchema,
    instructions: dialect === "grammar" ? schemaInstructions(schema) : "",
    read: (text) => strict.restore(parseJson(text)),
  };
}

/** Whether a request was refused for its schema: too complex for the vendor, or sent to a model with no such mode. */
export function refusesSchema(error: unknown): boolean {
  const { statusCode, responseBody = "" } = Object(error);
  return [400, 422].includes(statusCode) && /schema|response.format|output.format|grammar/i.test(responseBody);
}
