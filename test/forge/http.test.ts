import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { Api } from "../../src/forge/http/api.ts";
import { Cache } from "../../src/forge/http/cache.ts";
import { waitAfter } from "../../src/forge/http/rate-limit.ts";
import { Transport } from "../../src/forge/http/transport.ts";
import { smithersHome } from "../../src/system/home.ts";
import { DROP, tap } from "../support/forges/tap.ts";

afterEach(() => vi.unstubAllEnvs());

const token = { value: "t0k3n-Zq81xWv7Lp", source: "FORGE_TOKEN", needs: "It needs the scope all." };
const numbers = z.array(z.number());

function apiAt(root, limits = {}, options = {}) {
  const transport = new Transport(root, token, options, { backoffMs: 1, ...limits });
  return new Api(transport, new Cache(root), { root, graphql: `${root}/graphql`, pageSize: { per_page: 2 } });
}

/** Gives each answer once, and the last one from then on. */
async function answering(...answers) {
  const server = await tap(() => (answers.length > 1 ? answers.shift() : answers[0]));
  return { ...server, api: apiAt(server.url) };
}

function paged(items, linkTo = "") {
  return tap(({ url, headers }) => {
    const page = Number(url.searchParams.get("page") ?? 1);
    const json = items.slice(page * 2 - 2, page * 2);
    const etag = `"${json}"`;
    if (headers["if-none-match"] === etag) return { status: 304 };
    const link = items.length > page * 2 ? { link: `<${linkTo}/other?per_page=2&page=${page + 1}>; rel="next"` } : {};
    return { json, headers: { etag, ...link } };
  });
}

describe("paging", () => {
  it("reads every page, from the forge's own host whatever its links say", async () => {
    const elsewhere = await answering({ json: [] });
    const { url } = await paged([1, 2, 3, 4, 5], elsewhere.url);
    expect(await apiAt(url).list("/items", z.number())).toEqual([1, 2, 3, 4, 5]);
    expect(elsewhere.requests).toEqual([]);
  });

  it("a new client gets only 304s for what has not changed, and still sees a page that is added", async () => {
    const items = [1, 2, 3, 4];
    const { url, requests } = await paged(items);
    await apiAt(url).list("/items", z.number());
    requests.length = 0;
    expect(await apiAt(url).list("/items", z.number())).toEqual([1, 2, 3, 4]);
    expect(new Set(requests.map(({ status }) => status))).toEqual(new Set([304]));
    items.push(5);
    expect(await apiAt(url).list("/items", z.number())).toEqual([1, 2, 3, 4, 5]);
  });

  it("a list that is not paged is read once", async () => {
    const { api } = await answering({ json: [1, 2, 3] });
    expect(await api.list("/items", z.number())).toEqual([1, 2, 3]);
  });

  it("keeps on disk only the fields that it reads", async () => {
    const { api } = await answering({ json: { name: "kept", runners_token: "dropped" }, headers: { etag: '"1"' } });
    await api.get("/project", z.object({ name: z.string() }));
    const files = readdirSync(join(smithersHome(), "forge"), { recursive: true, withFileTypes: true });
    const kept = files.flatMap((file) => (file.isFile() ? readFileSync(join(file.parentPath, file.name), "utf8") : []));
    expect(kept.join()).toContain("kept");
    expect(kept.join()).not.toContain("dropped");
  });
});

describe("redirects", () => {
  it("one to another host is followed only for a log, and without the token", async () => {
    const elsewhere = await answering({ body: "the log" });
    const { api } = await answering({ status: 302, headers: { location: `${elsewhere.url}/blob` } });
    await expect(api.get("/items", numbers)).rejects.toThrow("is not followed");
    expect(await api.log("/log")).toBe("the log");
    expect(elsewhere.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it("one on the same host is followed, but not for ever", async () => {
    const moved = { status: 301, headers: { location: "/new" } };
    const { api } = await answering(moved, { json: [1] }, moved);
    expect(await api.get("/old", numbers)).toEqual([1]);
    await expect(api.get("/old", numbers)).rejects.toThrow("is not followed");
  });
});

describe("faults", () => {
  it("a read is tried again after a 5xx or a lost connection, and then given up", async () => {
    const { api } = await answering({ status: 502 }, DROP, { json: [1] }, { status: 503 });
    expect(await api.get("/items", numbers)).toEqual([1]);
    await expect(api.get("/items", numbers)).rejects.toMatchObject({
      code: "FORGE_UNAVAILABLE",
      message: expect.stringMatching(/503/),
    });
  });

  it("a server that does not answer is given up", async () => {
    const { url } = await tap(() => new Promise(() => {}));
    await expect(apiAt(url, { timeoutMs: 20 }).get("/items", numbers)).rejects.toThrow("no answer");
  });

  it("a write is repeated only after a look has shown that it was lost", async () => {
    const { api, requests } = await answering({ json: [] }, DROP, { json: [] }, { status: 502 }, { json: [7] });
    const look = async () => (await api.get("/items", numbers))[0];
    expect(await api.transport.once(look, () => api.write("POST", "/items", 7, z.number()))).toBe(7);
    expect(requests.map(({ method }) => method)).toEqual(["GET", "POST", "GET", "POST", "GET"]);
  });

  it("a refusal names the token and what it needs, and does not show it", async () => {
    const { api } = await answering({ status: 403, json: { message: `${token.value} is read-only` } });
    await expect(api.get("/items", numbers)).rejects.toThrow(
      "[redacted] is read-only. Check what FORGE_TOKEN is allowed. It needs the scope all.",
    );
  });

  it("a page in the place of JSON is an error that says so", async () => {
    const { api } = await answering({ body: "<html>Sign in</html>" });
    await expect(api.get("/items", numbers)).rejects.toThrow("unexpected answer to /items");
  });

  it("requests go through the proxy that the environment names", async () => {
    const proxy = await answering({ json: [1] });
    vi.stubEnv("HTTP_PROXY", proxy.url);
    expect(await apiAt("http://forge.test").get("/items", numbers)).toEqual([1]);
    expect(proxy.requests[0].url.host).toBe("forge.test");
  });
});

describe("rate limits", () => {
  const date = "Thu, 01 Jan 2026 00:00:00 GMT";
  const reset = `${Date.parse(date) / 1_000 + 90}`;

  it.each([
    [429, { "retry-after": "7" }, "", 7_000],
    [403, { "retry-after": "Thu, 01 Jan 2026 00:00:30 GMT", date }, "", 30_000],
    [403, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset, date }, "", 90_000],
    [403, { "x-ratelimit-remaining": "9", "x-ratelimit-reset": reset, date }, "a secondary rate limit", 120_000],
    [200, {}, '{"errors":[{"type":"RATE_LIMITED"}]}', 120_000],
    [200, { "x-ratelimit-remaining": "0" }, "[]", undefined],
    [403, {}, "Forbidden", undefined],
  ])("%i with %j and %j, the second in a row, is a wait of %s ms", (status, headers, text, expected) => {
    expect(waitAfter({ status, headers: new Headers(headers), text }, 1, 0)).toBe(expected);
  });

  it("a short one is waited out, also by a write", async () => {
    const { url } = await answering({ status: 429, headers: { "retry-after": "0" } }, { json: 7 });
    const onWait = vi.fn();
    expect(await apiAt(url, {}, { onWait }).write("POST", "/items", 7, z.number())).toBe(7);
    expect(onWait).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("limits the rate"));
  });

  it("a long one says when to come back, and no other call is sent before then", async () => {
    const { api, requests } = await answering({ status: 429, headers: { "retry-after": "3600" } });
    const limited = { code: "FORGE_UNAVAILABLE", details: { retryAtMs: expect.any(Number) } };
    await expect(api.get("/items", numbers)).rejects.toMatchObject(limited);
    await expect(api.under("/other").get("/items", numbers)).rejects.toMatchObject(limited);
    expect(requests).toHaveLength(1);
  });

  it("neither an answer of GraphQL nor a refusal is asked for again while it holds", async () => {
    const { api, requests } = await answering({ json: { data: 1 } }, { json: { data: 2 } }, { status: 403 });
    const ask = (version) => api.graphql("query { a }", {}, z.number(), version);
    expect([await ask("a"), await ask("a"), await ask("b")]).toEqual([1, 1, 2]);
    const checks = () => api.ifOffered("checks", [403], () => api.get("/checks", numbers));
    expect([await checks(), await checks(), requests.length]).toEqual([undefined, undefined, 3]);
  });
});
