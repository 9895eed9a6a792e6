// Walking a JSON Schema. This loads no zod, so the dashboard can use it too.
import type { JsonSchema } from "./json-schema.ts";

/** The node that `node` refers to within `root`, or `node` itself if it is no reference. */
export function dereference(node: JsonSchema, root: JsonSchema): JsonSchema {
  if (node.$ref === undefined) return node;
  if (node.$ref === "#") return root;
  const name = node.$ref.replace("#/$defs/", "").replaceAll("~1", "/").replaceAll("~0", "~");
  return dereference(root.$defs?.[name] ?? {}, root);
}

/** JSON Schema also allows `true`, `false` and lists in place of a node. Here they all count as "anything". */
export function asNode(node: JsonSchema["items"]): JsonSchema {
  return typeof node === "object" && !Array.isArray(node) ? node : {};
}
