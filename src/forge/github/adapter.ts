import { z } from "zod";
import { fingerprint } from "../../system/secrets.ts";
import { type Adapter, type Connection, type IssueAdapter, lacksScope, readRepository, sameName } from "../adapter.ts";
import type { User } from "../forge.ts";
import { Api, unless } from "../http/api.ts";
import { Transport } from "../http/transport.ts";
import { kindOfHost } from "../remote.ts";
import { githubCi } from "./ci.ts";
import { githubPulls } from "./pulls.ts";
import { issue, sharedCalls, toAct, toIssue, toUser, user } from "./shapes.ts";

const repository = z.object({
  full_name: z.string(),
  default_branch: z.string(),
  allow_merge_commit: z.boolean().optional(),
  allow_squash_merge: z.boolean().optional(),
  allow_rebase_merge: z.boolean().optional(),
});

const event = z.object({
  id: z.number().optional(),
  event: z.string(),
  actor: user.nullish(),
  label: z.object({ name: z.string().nullable() }).optional(),
  created_at: z.string(),
});

const actor = z.object({ __typename: z.string().optional(), login: z.string(), databaseId: z.number().nullish() });
const edited = z.object({ lastEditedAt: z.string().nullable(), editor: actor.nullable() });

const LAST_EDIT = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    lastEditedAt editor { __typename login ... on User { databaseId } ... on Bot { databaseId } }
  } }
}`;

export async function openGitHub(connection: Connection): Promise<Adapter> {
  const { site, token, cache, options } = connection;
  const isHosted = kindOfHost(site) !== undefined;
  const root = isHosted ? site.replace("://", "://api.") : `${site}/api/v3`;
  // Enterprise Server has no limit on bursts of writes unless its administrator sets one.
  const transport = new Transport(new URL(root).origin, token, options, { betweenWritesMs: isHosted ? 1_000 : 0 });
  const graphql = `${isHosted ? root : `${site}/api`}/graphql`;
  const top = new Api(transport, cache, { root, graphql, pageSize: { per_page: 100 } });

  const me = await whoAmI(top, connection);
  const found = await readRepository(top, `/repos/${connection.path}`, repository, connection);
  const api = top.under(`/repos/${found.full_name}`);
  const [owner = "", name = ""] = found.full_name.split("/");
  // A merge commit comes first, since it alone puts the proven commit itself on the target.
  const allowed = {
    merge: found.allow_merge_commit,
    squash: found.allow_squash_merge,
    rebase: found.allow_rebase_merge,
  };
  const methods = Object.entries(allowed).flatMap(([method, isAllowed]) => (isAllowed === false ? [] : method));
  return {
    ...sharedCalls(api),
    ...githubIssues(api, owner, name),
    ...githubPulls(api, { owner, name }, methods),
    ...githubCi(api),
    transport,
    me,
    path: found.full_name,
    defaultBranch: found.default_branch,
    longestText: 65_536,
    async canWrite({ login }) {
      const ask = () =>
        api.get(`/collaborators/${encodeURIComponent(login)}/permission`, z.object({ permission: z.string() }));
      const answer = await api.ifOffered(`permission ${login}`, options.mustWrite === false ? [403, 404] : [404], ask);
      return ["admin", "maintain", "write"].includes(answer?.permission ?? "");
    },
  };
}

async function whoAmI(top: Api, connection: Connection): Promise<User> {
  const answer = await unless([403], top.read("/user", user));
  if (!answer) {
    // The token of an app, or of a job in Actions, is no user's.
    return fromActor(
      (await top.graphql("query { viewer { login databaseId } }", {}, z.object({ viewer: actor }))).viewer,
    );
  }
  // Only a classic token has scopes.
  const scopes = answer.headers.get("x-oauth-scopes");
  const isEnough = scopes === null || /(^|[ ,])(public_)?repo(,|$)/.test(scopes);
  if (!isEnough && connection.options.mustWrite !== false) throw lacksScope(connection, "repo");
  return toUser(answer.data);
}

const fromActor = ({ __typename: type, login, databaseId }: z.infer<typeof actor>) =>
  // GraphQL leaves off the ending that tells an app from a person of the same name.
  toUser({ id: databaseId ?? -1, login: type === "Bot" ? login.replace(/(\[bot\])?$/, "[bot]") : login, type });

function githubIssues(api: Api, owner: string, name: string) {
  return {
    async issues(labels, since) {
      const state = since ? "closed" : "open";
      const all = await api.list("/issues", issue, { labels, state, since, sort: "created", direction: "asc" });
      return all.filter(({ pull_request }) => !pull_request).map(toIssue);
    },
    async labelling({ number }, label) {
      const events = await api.list(`/issues/${number}/events`, event);
      const last = events.findLast(
        (each) => /^(un)?labeled$/.test(each.event) && sameName(each.label?.name ?? "", label),
      );
      if (last?.event !== "labeled") return undefined;
      return { id: `${last.id ?? last.created_at}`, ...toAct(last.actor, last.created_at) };
    },
    async edits({ number, updatedAt, body }) {
      const shape = z.object({ repository: z.object({ issue: edited }) });
      const answer = await api.graphql(LAST_EDIT, { owner, name, number }, shape, `${updatedAt} ${fingerprint(body)}`);
      const { lastEditedAt, editor } = answer.repository.issue;
      const renamed = (await api.list(`/issues/${number}/events`, event)).findLast((each) => each.event === "renamed");
      return [
        renamed && toAct(renamed.actor, renamed.created_at),
        lastEditedAt ? { at: Date.parse(lastEditedAt), by: editor ? fromActor(editor) : undefined } : undefined,
      ];
    },
    async blockers({ number }) {
      const blocker = z.object({ number: z.number(), repository_url: z.string() });
      const ask = () => api.list(`/issues/${number}/dependencies/blocked_by`, blocker);
      const all = (await api.ifOffered(`dependencies ${number}`, [404], ask)) ?? [];
      return all.flatMap((each) => (each.repository_url.endsWith(`/${owner}/${name}`) ? each.number : []));
    },
  } satisfies Partial<IssueAdapter>;
}
