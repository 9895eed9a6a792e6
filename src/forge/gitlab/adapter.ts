import { z } from "zod";
import { fingerprint } from "../../system/secrets.ts";
import {
  type Adapter,
  anything,
  type Connection,
  type IssueAdapter,
  lacksScope,
  readRepository,
  sameName,
} from "../adapter.ts";
import type { Subject } from "../forge.ts";
import { Api, unless } from "../http/api.ts";
import { Transport } from "../http/transport.ts";
import { gitlabCi } from "./ci.ts";
import { gitlabPulls } from "./pulls.ts";
import { isSaidOpenly, issue, note, toComment, toIssue, toUser, user } from "./shapes.ts";

const DEVELOPER = 30;

const project = z.object({
  id: z.number(),
  path_with_namespace: z.string(),
  web_url: z.string(),
  default_branch: z.string().nullish(),
  merge_trains_enabled: z.boolean().nullish(),
});
type Project = z.infer<typeof project>;

const member = z.object({
  access_level: z.number(),
  state: z.string().optional(),
  membership_state: z.string().optional(),
});
const link = z.object({ iid: z.number(), project_id: z.number(), link_type: z.string() });
const event = z.object({
  id: z.number(),
  action: z.string(),
  user: user.nullable(),
  label: z.object({ name: z.string() }).nullable(),
  created_at: z.string(),
});

const LAST_EDIT = `query($path: ID!, $iid: String!) {
  project(fullPath: $path) { workItems(iid: $iid) { nodes { widgets {
    ... on WorkItemWidgetDescription { lastEditedAt lastEditedBy { id username } }
  } } } }
}`;
const widget = z.object({
  lastEditedAt: z.string().nullish(),
  lastEditedBy: z.object({ id: z.string(), username: z.string() }).nullish(),
});
const workItems = z.object({ nodes: z.array(z.object({ widgets: z.array(widget) })) });

export async function openGitLab(connection: Connection): Promise<Adapter> {
  const { site, token, cache, options } = connection;
  const transport = new Transport(new URL(site).origin, token, options);
  const dialect = { root: `${site}/api/v4`, graphql: `${site}/api/graphql`, pageSize: { per_page: 100 } };
  const top = new Api(transport, cache, dialect);
  const me = toUser(await top.get("/user", user));
  if (options.mustWrite !== false) {
    // A token from OAuth cannot ask this.
    const asked = top.get("/personal_access_tokens/self", z.object({ scopes: z.array(z.string()) }));
    const scopes = (await unless([400, 401, 403, 404], asked))?.scopes;
    if (scopes && !scopes.includes("api")) throw lacksScope(connection, "api");
  }
  const found = await readRepository(top, `/projects/${encodeURIComponent(connection.path)}`, project, connection);
  const api = top.under(`/projects/${found.id}`);
  return {
    ...gitlabIssues(api, found),
    ...gitlabPulls(api, found.id, found.merge_trains_enabled ?? false),
    ...gitlabCi(top, found.id),
    transport,
    me,
    path: found.path_with_namespace,
    defaultBranch: found.default_branch ?? "main",
    longestText: 1_000_000,
    async canWrite({ id }) {
      const {
        access_level = 0,
        state,
        membership_state,
      } = (await unless([404], api.get(`/members/all/${id}`, member))) ?? {};
      return access_level >= DEVELOPER && [state, membership_state].every((each) => (each ?? "active") === "active");
    },
    async isBot({ id, login }) {
      if (/^(project|group)_\d+_bot|^service_account_/.test(login)) return true;
      return (await unless([404], top.get(`/users/${id}`, z.object({ bot: z.boolean().optional() }))))?.bot ?? false;
    },
  };
}

function gitlabIssues(api: Api, { id, path_with_namespace: path, web_url }: Project): IssueAdapter {
  const pathOf = (on: Subject) => ("issue" in on ? `/issues/${on.issue}` : `/merge_requests/${on.pull}`);
  const pageOf = (on: Subject) => `${web_url}/-${pathOf(on)}`;
  const oldestFirst = { order_by: "created_at", sort: "asc" };
  return {
    async issues(labels, updated_after) {
      const state = updated_after ? "closed" : "opened";
      return (await api.list("/issues", issue, { labels, state, updated_after, ...oldestFirst })).map(toIssue);
    },
    async issue(number) {
      const found = await unless([404], api.get(`/issues/${number}`, issue));
      return found && toIssue(found);
    },
    async labelling({ number }, label) {
      const events = await api.list(`/issues/${number}/resource_label_events`, event);
      const last = events.sort((a, b) => a.id - b.id).findLast((each) => sameName(each.label?.name ?? "", label));
      if (last?.action !== "add") return undefined;
      return { id: `${last.id}`, by: toUser(last.user), at: Date.parse(last.created_at) };
    },
    async edits({ number, updatedAt, body }) {
      const shape = z.object({ project: z.object({ workItems }) });
      const answer = await api.graphql(
        LAST_EDIT,
        { path, iid: `${number}` },
        shape,
        `${updatedAt} ${fingerprint(body)}`,
      );
      const edit = answer.project.workItems.nodes[0]?.widgets.find(({ lastEditedAt }) => lastEditedAt);
      const editor = edit?.lastEditedBy ?? undefined;
      const by = editor && { id: Number(editor.id.split("/").at(-1)), login: editor.username };
      const notes = await api.list(`/issues/${number}/notes`, note, oldestFirst);
      const renamed = notes.findLast(({ system, body }) => system && /^(<\w+>)?changed title from/.test(body));
      return [
        renamed && { by: toUser(renamed.author), at: Date.parse(renamed.created_at) },
        edit?.lastEditedAt ? { by, at: Date.parse(edit.lastEditedAt) } : undefined,
      ];
    },
    async blockers({ number }) {
      const links = (await unless([403, 404], api.get(`/issues/${number}/links`, z.array(link)))) ?? [];
      return links.flatMap((each) => (each.link_type === "is_blocked_by" && each.project_id === id ? each.iid : []));
    },
    async comments(on) {
      const notes = await api.list(`${pathOf(on)}/notes`, note, oldestFirst);
      return notes.filter(isSaidOpenly).map((each) => toComment(each, pageOf(on)));
    },
    addComment: async (on, body) =>
      toComment(await api.write("POST", `${pathOf(on)}/notes`, { body }, note), pageOf(on)),
    editComment: async (on, id, body) =>
      toComment(await api.write("PUT", `${pathOf(on)}/notes/${id}`, { body }, note), pageOf(on)),
    deleteComment: (on, id) => api.write("DELETE", `${pathOf(on)}/notes/${id}`, undefined, anything),
  };
}
