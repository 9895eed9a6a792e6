// What the fakes' APIs share: routes, refusals, pages and ETags.
import { createHash } from "node:crypto";

/** Thrown by a route, to answer with an error. */
export class Refusal extends Error {
  constructor(status, message, more) {
    super(String(message));
    this.answer = { status, json: { message, ...more } };
  }
}

export function refuse(status, message, more) {
  throw new Refusal(status, message, more);
}

export const digest = (value) => createHash("sha1").update(JSON.stringify(value)).digest("hex");

/**
 * Calls the route whose key fits, such as "GET /issues/:number". `*name` also takes slashes. A route gets the request,
 * with `query` and each parameter by name.
 */
export async function dispatch(routes, path, request) {
  for (const [key, route] of Object.entries(routes)) {
    const pattern = key.replace(/:(\w+)/g, "(?<$1>[^/]+)").replace(/\*(\w+)/, "(?<$1>.+)");
    const match = new RegExp(`^${pattern}$`).exec(`${request.method} ${path}`);
    if (!match) continue;
    const parameters = Object.entries(match.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    const query = Object.fromEntries(request.url.searchParams);
    try {
      return await route({ ...request, ...Object.fromEntries(parameters), query });
    } catch (error) {
      if (error instanceof Refusal) return error.answer;
      throw error;
    }
  }
  // A 404 would pass for the forge's own answer.
  throw new Error(`The fake forge has no route for ${request.method} ${request.path}`);
}

/** One page of a list, with its `Link`. `wrap` puts it in an envelope. */
export const pager =
  (usualSize) =>
  ({ url, query }, items, wrap = (page) => page) => {
    const size = Math.min(Number(query.per_page ?? usualSize), 100);
    const page = Number(query.page ?? 1);
    const last = Math.ceil(items.length / size);
    const pages = { ...(page > 1 && { prev: page - 1, first: 1 }), ...(page < last && { next: page + 1, last }) };
    const links = Object.entries(pages).map(([relation, number]) => {
      const target = new URL(url);
      target.searchParams.set("page", number);
      return `<${target}>; rel="${relation}"`;
    });
    const headers = links.length > 0 ? { link: links.join(", ") } : {};
    return { json: wrap(items.slice((page - 1) * size, page * size)), headers };
  };

/** The tag covers the body alone, so a full page keeps its tag when a page is added after it. */
export function withEtag(request, answer) {
  if (request.method !== "GET" || (answer.status ?? 200) !== 200 || !answer.json) return answer;
  const etag = `W/"${digest(answer.json)}"`;
  if (request.headers["if-none-match"] === etag) return { status: 304, headers: { etag } };
  return { ...answer, headers: { ...answer.headers, etag } };
}
