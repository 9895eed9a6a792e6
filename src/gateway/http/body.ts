// Hono's own limit copies the request, which Node 20 refuses to do with one that comes from its Node adapter.
import type { Context } from "hono";
import { invalidInput, SmithersError } from "../../system/errors.ts";
import { parseJsonObject } from "../../system/parse-json.ts";

export interface BodyLimit {
  bytes: number;
  inWords: string;
}

/** A request's JSON. No body is as good as `{}`. */
export async function bodyOf({ req }: Context, { bytes, inWords }: BodyLimit): Promise<Record<string, unknown>> {
  const check = (size: number) => {
    if (size <= bytes) return;
    throw new SmithersError("TOO_LARGE", `The body is over ${inWords}. Put what is large in a file, and name that.`);
  };
  check(Number(req.header("content-length") ?? 0));
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would close the connection before the refusal is sent.
  for await (const chunk of req.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    check(size);
    chunks.push(chunk);
  }
  // The parser's message would quote the body.
  const body = parseJsonObject(Buffer.concat(chunks).toString().trim() || "{}");
  if (body) return Object(body);
  throw invalidInput('The body must be a JSON object, such as {"name":"value"}.');
}
