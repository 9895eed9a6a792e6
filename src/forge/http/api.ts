// A forge's JSON API: paging, ETags, and answers that are checked before they are believed.
import { z } from "zod";
import { startOf } from "../../system/clip.ts";
import { orUndefined, SmithersError } from "../../system/errors.ts";
import { parseJson } from "../../system/parse-json.ts";
import { fingerprint, hidingKey } from "../../system/secrets.ts";
import { refused, unavailable } from "../failure.ts";
import type { Cache } from "./cache.ts";
import type { Answer, Request, Transport } from "./transport.ts";

export type Query = Record<string, string | number | undefined>;

export interface Dialect {
  /** The address that paths follow. */
  root: string;
  graphql?: string;
  pageSize: Query;
  /** Whether a page may be short, with no `Link`, and yet not be the last. */
  hasShortPages?: boolean;
}

const MOST_PAGES = 200;
const REFUSAL_KEPT_MS = 3_600_000;

const keptPage = z.object({ etag: z.string(), link: z.string().nullable(), data: z.unknown() });
const keptAnswer = z.object({ version: z.string(), data: z.unknown() });
const graphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ message: z.string() })).optional(),
});

/** The status with which the forge refused, if that is what `error` is. */
export const statusOf = (error: unknown) =>
  SmithersError.is(error, "FORGE_REFUSED") ? error.details.status : undefined;

/** Undefined if the forge refuses with one of these. */
export function unless<T>(statuses: readonly unknown[], call: Promise<T>): Promise<T | undefined> {
  return call.catch((error) => (statuses.includes(statusOf(error)) ? undefined : Promise.reject(error)));
}

export class Api {
  constructor(
    readonly transport: Transport,
    private readonly cache: Cache,
    private readonly dialect: Dialect,
  ) {}

  /** The same, for the paths below one. */
  under(path: string): Api {
    return new Api(this.transport, this.cache, { ...this.dialect, root: this.dialect.root + path });
  }

  /** Only what `shape` names is kept on disk, since a repository's answer may hold tokens. It must not transform. */
  async get<T>(path: string, shape: z.ZodType<T>, query?: Query): Promise<T> {
    return (await this.read(this.#urlOf(path, query), shape)).data;
  }

  async read<T>(where: URL | string, shape: z.ZodType<T>): Promise<{ data: T; headers: Headers; link: string | null }> {
    const url = typeof where === "string" ? this.#urlOf(where) : where;
    const kept = keptPage.extend({ data: shape }).safeParse(this.cache.read(url.href)).data;
    const request: Request = { method: "GET", url, headers: kept && { "if-none-match": kept.etag } };
    const answer = await this.transport.send(request);
    const { headers } = answer;
    const [etag, link] = [headers.get("etag"), headers.get("link")];
    // The cast holds because `shape` has just passed it.
    if (kept && answer.status === 304) return { data: kept.data as T, headers, link: link ?? kept.link };
    const data = this.#parse(request, answer, shape);
    if (etag) this.cache.write(url.href, { etag, link, data });
    return { data, headers, link };
  }

  /**
   * All pages. `within` is the field that holds the items, where a page is not a bare list. A list that changes between
   * two requests repeats items, so of those with one `id` only the last is kept, in its place.
   */
  async list<T>(path: string, item: z.ZodType<T>, query?: Query, within?: string): Promise<T[]> {
    const items = new Map<unknown, T>();
    for await (const page of this.pages(path, item, query, within)) {
      for (const each of page) {
        const key = Object(each).id ?? Symbol();
        items.delete(key);
        items.set(key, each);
      }
    }
    return [...items.values()];
  }

  async *pages<T>(path: string, item: z.ZodType<T>, query?: Query, within?: string): AsyncGenerator<T[]> {
    const { pageSize, hasShortPages } = this.dialect;
    const list = z.array(item).nullable();
    const url = this.#urlOf(path, { ...query, ...pageSize });
    for (let page = 1, last = ""; page <= MOST_PAGES; page++) {
      const { data, link } = await this.read(url, z.union([list, z.object({ [within ?? ""]: list })]));
      const items = (Array.isArray(data) ? data : data?.[within ?? ""]) ?? [];
      // Some lists are not paged, and give everything again.
      if (JSON.stringify(items) === last) return;
      last = JSON.stringify(items);
      yield items;
      const next = /<([^<>]*)>;\s*rel="next"/.exec(link ?? "")?.[1];
      // A full page keeps its ETag when another is added after it, so a kept `Link` cannot show that it is the last.
      const mayGoOn = hasShortPages && !link ? items.length > 0 : items.length >= Number(Object.values(pageSize)[0]);
      // Of a link, only the query counts: a forge behind a proxy often has its own address wrong.
      if (next) url.search = orUndefined(() => new URL(next, url).search) ?? "";
      else if (mayGoOn) url.searchParams.set("page", `${page + 1}`);
      else return;
    }
    throw refused(`${url.pathname} has over ${MOST_PAGES} pages, which is more than Smithers reads.`);
  }

  /** For what an older server, a plan or a kind of token lacks. A refusal has no ETag, so it is remembered for a while. */
  async ifOffered<T>(feature: string, statuses: number[], call: () => Promise<T>): Promise<T | undefined> {
    const key = `refused ${this.dialect.root} ${feature} ${fingerprint(this.transport.token.value)}`;
    if (Number(this.cache.read(key)) > Date.now()) return undefined;
    const found = await unless(statuses, call());
    if (found === undefined) this.cache.write(key, Date.now() + REFUSAL_KEPT_MS);
    return found;
  }

  async write<T>(method: Request["method"], path: string, body: unknown, shape: z.ZodType<T>): Promise<T> {
    const request: Request = { method, url: this.#urlOf(path), body, isWrite: true };
    return this.#parse(request, await this.transport.send(request), shape);
  }

  /** GraphQL has no ETags. With a `version`, the answer is kept for as long as that stays the same. */
  async graphql<T>(query: string, variables: object, shape: z.ZodType<T>, version?: string): Promise<T> {
    const key = JSON.stringify([query, variables]);
    const kept = keptAnswer.safeParse(this.cache.read(key)).data;
    const known = kept && kept.version === version ? shape.safeParse(kept.data) : undefined;
    if (known?.success) return known.data;
    const url = new URL(this.dialect.graphql ?? "");
    const request: Request = { method: "POST", url, body: { query, variables }, isWrite: query.startsWith("mutation") };
    const answer = await this.transport.send(request);
    const { data, errors } = this.#parse(request, answer, graphqlAnswer);
    if (errors?.[0]) throw this.#refusal(request, { ...answer, status: 422, text: JSON.stringify(errors[0]) });
    const checked = this.#parse(request, { ...answer, text: JSON.stringify(data) }, shape);
    if (version !== undefined) this.cache.write(key, { version, data: checked });
    return checked;
  }

  /** Undefined if it has expired, or may not be read, which Gitea says with a page to sign in on. */
  async log(path: string): Promise<string | undefined> {
    const { status, headers, text } = await this.transport.send({ method: "GET", url: this.#urlOf(path), isLog: true });
    return status === 200 && !headers.get("content-type")?.includes("html") ? text : undefined;
  }

  #urlOf(path: string, query: Query = {}): URL {
    const url = new URL(this.dialect.root + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    return url;
  }

  #parse<T>(request: Request, answer: Answer, shape: z.ZodType<T>): T {
    if (answer.status >= 300) throw this.#refusal(request, answer);
    const { data, error } = shape.safeParse(parseJson(answer.text));
    if (!error) return data;
    const problem = z.prettifyError(error).replace(/\s+/g, " ").slice(2, 200);
    const next = "If it is another kind of forge, say which with --forge.";
    throw unavailable(
      `${request.url.origin} gave an unexpected answer to ${request.url.pathname} (${problem}). ${next}`,
    );
  }

  #refusal({ method, url }: Request, { status, text }: Answer): SmithersError {
    const { source, needs, value } = this.transport.token;
    const { message, errors, error_description, error } = Object(parseJson(text));
    const parts = [message ?? error_description ?? error, errors].flat().filter(Boolean);
    const words = parts.map((part) => (typeof part === "string" ? part : (part.message ?? JSON.stringify(part))));
    const said = startOf(hidingKey(value)(words.join(": ")).trim().replace(/\.$/, ""), 500) || `status ${status}`;
    const what = `${url.origin} refused ${method} ${url.pathname}: ${said}.`;
    const advice: Record<number, string> = {
      401: `${url.origin} does not accept ${source}: ${said}. It is wrong, has expired, or is for another server. Make a new one. ${needs}`,
      403: `${what} Check what ${source} is allowed. ${needs}`,
    };
    return refused(advice[status] ?? what, { status, said });
  }
}
