import { type core, globalRegistry, registry, toJSONSchema, type ZodType } from "zod";
import { dereference } from "./schema-nodes.ts";

export type JsonSchema = core.JSONSchema.JSONSchema;

const jsonSchemas = new WeakMap<ZodType, JsonSchema>();
const instructions = new WeakMap<ZodType, string>();

/** What a model must write for `schema` to accept it. The result is shared between callers: do not change it. */
export function jsonSchemaOf(schema: ZodType): JsonSchema {
  const jsonSchema = jsonSchemas.get(schema) ?? convert(schema);
  jsonSchemas.set(schema, jsonSchema);
  return jsonSchema;
}

/** Text to append to a prompt. It starts with a blank line. */
export function schemaInstructions(schema: ZodType): string {
  const text =
    instructions.get(schema) ??
    `\n\nDo the work first. Then end your reply with your result, as JSON that fits this JSON Schema. Write the result itself, not the schema, and nothing after it.\n${JSON.stringify(jsonSchemaOf(schema))}`;
  instructions.set(schema, text);
  return text;
}

/** Early releases of Zod 4 keep descriptions in a registry of each copy's own, which only the schema can reach. */
const metadata = Object.assign(registry<core.GlobalMeta>(), {
  get: (schema: core.$ZodType & Partial<Pick<ZodType, "meta">>) => schema.meta?.() ?? globalRegistry.get(schema),
});

function convert(schema: ZodType): JsonSchema {
  // Without `$schema`, validators that know only an older draft take the schema too.
  const { $schema, ...root }: JsonSchema = toJSONSchema(schema, {
    io: "input",
    metadata,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      if (zodSchema._zod.def.type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
      // zod bounds every integer, which tells a model nothing.
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  // A schema with an id comes out as a bare reference, and vendors want the root's type in plain sight.
  const { $ref, ...rest } = root;
  return { ...dereference(root, root), ...rest };
}
