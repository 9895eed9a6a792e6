import { dirname } from "node:path/posix";
import { z } from "zod";
import { parseJson } from "../../system/parse-json.ts";
import { type Adapter, anything, type Connection, lacksScope, readRepository, saidIn, sameName } from "../adapter.ts";
import { issue, sharedCalls, toAct, toIssue, toUser, user } from "../github/shapes.ts";
import { Api, unless } from "../http/api.ts";
import { Transport } from "../http/transport.ts";
import { giteaCi } from "./ci.ts";
import { giteaPulls } from "./pulls.ts";
import { giteaWriters } from "./writers.ts";

const repository = z.object({
  id: z.number(),
  full_name: z.string(),
  default_branch: z.string(),
  default_merge_style: z.string().optional(),
  permissions: z.object({ admin: z.boolean(), push: z.boolean() }),
});

const event = z.object({
  id: z.number(),
  type: z.string(),
  body: z.string(),
  user: user.nullable(),
  label: z.object({ name: z.string() }).nullish(),
  created_at: z.string(),
});

const blocker = z.object({ number: z.number(), repository: z.object({ id: z.number() }).nullish() });

const versions = z.object({ results: z.array(z.object({ name: z.string() })).nullable() });

export async function openGitea(connection: Connection): Promise<Adapter> {
  const { site, token, cache, options } = connection;
  const transport = new Transport(new URL(site).origin, token, options);
  const dialect = { root: `${site}/api/v1`, pageSize: { limit: 50 }, hasShortPages: true };
  const top = new Api(transport, cache, dialect);
  const me = toUser(await top.get("/user", user));
  const found = await readRepository(top, `/repos/${connection.path}`, repository, connection);
  if (options.mustWrite !== false) await checkScopes(top, connection);
  const api = top.under(`/repos/${found.full_name}`);
  const pages = new Api(transport, cache, { ...dialect, root: `${site}/${found.full_name}` });
  return {
    ...sharedCalls(api),
    ...giteaPulls(api, found.default_branch, found.default_merge_style ?? "merge"),
    ...giteaCi(api, pages),
    canWrite: giteaWriters(top, api, { me, organisation: dirname(found.full_name), ...found.permissions }, options),
    isReader: !found.permissions.push,
    transport,
    me,
    path: found.full_name,
    defaultBranch: found.default_branch,
    // It states no limit, and older databases of MySQL hold this many bytes.
    longestText: 65_535,
    async issues(labels, since) {
      const state = since ? "closed" : "open";
      return (await api.list("/issues", issue, { labels, type: "issues", state, since })).map(toIssue);
    },
    async labelling({ number }, label) {
      const events = await api.list(`/issues/${number}/timeline`, event);
      const last = events.findLast((each) => each.type === "label" && sameName(each.label?.name ?? "", label));
      const wasAdded = last?.body === "1";
      return wasAdded ? { id: `${last.id}`, ...toAct(last.user, last.created_at) } : undefined;
    },
    async edits({ number, author }) {
      const renamed = (await api.list(`/issues/${number}/timeline`, event)).findLast(
        ({ type }) => type === "change_title",
      );
      // The history names no account. Of those who may edit a body, its author is the least trusted.
      const times = (await versionTimes(pages, number)) ?? [];
      const edited = times.length > 1 ? { by: author, at: Math.max(...times) } : undefined;
      return [renamed && toAct(renamed.user, renamed.created_at), edited];
    },
    hidesEdits: async ({ number }) => (await versionTimes(pages, number)) === undefined,
    async blockers({ number }) {
      const all = (await unless([404], api.list(`/issues/${number}/dependencies`, blocker))) ?? [];
      return all.flatMap((each) => (each.repository?.id === found.id ? each.number : []));
    },
  };
}

/**
 * When each version of a body was written, the first too. The API does not tell. The menu "edited" on the issue's page
 * does, but takes no token. Undefined if it cannot be read.
 */
async function versionTimes(pages: Api, issue: number): Promise<number[] | undefined> {
  const { data } = versions.safeParse(parseJson((await pages.log(`/issues/${issue}/content-history/list`)) ?? ""));
  const times = data && (data.results ?? []).map(({ name }) => Date.parse(/ datetime="([^"]+)"/.exec(name)?.[1] ?? ""));
  return times?.some(Number.isNaN) ? undefined : times;
}

/** Gitea names a token's scopes only when it refuses it, so this reads something that ours has no need of. */
async function checkScopes(top: Api, connection: Connection): Promise<void> {
  const refusal = await top.get("/notifications/new", anything).then(() => "", saidIn);
  const scopes = /token scope=([\w:,-]+)/.exec(refusal)?.[1]?.split(",");
  const missing = scopes && ["write:repository", "write:issue"].find((scope) => !scopes.includes(scope));
  if (missing) throw lacksScope(connection, missing);
}
