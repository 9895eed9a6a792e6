// GitLab publishes its OpenAPI file in no package. In its place, this makes one from the types of the Gitbeaker client.

const PAGED = "{ page?: number; perPage?: number }";
const ORDERED = `${PAGED} & { sort?: "asc" | "desc"; orderBy?: "created_at" | "updated_at" }`;
const TEXT = "{ body: string }";
const NOTE = "(G.NoteSchema & G.DiscussionNoteSchema)";
const PROJECT = "/projects/{id}";
const MERGE_REQUEST = `${PROJECT}/merge_requests/{iid}`;

const notes = (subject) => ({
  [`get ${subject}/notes`]: [`${NOTE}[]`, ORDERED],
  [`post ${subject}/notes`]: [NOTE, TEXT],
  [`put ${subject}/notes/{note}`]: [NOTE, TEXT],
  [`delete ${subject}/notes/{note}`]: ["unknown"],
});

/** The type of each route's answer, and of its query or body. What Gitbeaker takes as arguments is spelled out. */
const ROUTES = {
  "get /version": ["G.MetadataSchema"],
  "get /user": ["G.ExpandedUserSchema"],
  "get /users/{id}": ["G.UserSchema"],
  "get /personal_access_tokens/self": ["G.PersonalAccessTokenSchema"],
  [`get ${PROJECT}`]: ["G.ProjectSchema"],
  [`get ${PROJECT}/members/all/{user}`]: ["G.SimpleMemberSchema"],
  [`get ${PROJECT}/issues`]: ["G.IssueSchema[]", `G.AllIssuesOptions & ${PAGED}`],
  [`get ${PROJECT}/issues/{iid}`]: ["G.IssueSchema"],
  [`get ${PROJECT}/issues/{iid}/resource_label_events`]: ["G.LabelEventSchema[]", PAGED],
  [`get ${PROJECT}/issues/{iid}/links`]: ["(G.IssueLinkSchema & G.IssueSchema)[]"],
  ...notes(`${PROJECT}/issues/{iid}`),
  ...notes(MERGE_REQUEST),
  [`get ${PROJECT}/merge_requests`]: ["G.MergeRequestSchema[]", `G.AllMergeRequestsOptions & ${PAGED}`],
  [`post ${PROJECT}/merge_requests`]: [
    "G.ExpandedMergeRequestSchema",
    "G.CreateMergeRequestOptions & { sourceBranch: string; targetBranch: string }",
  ],
  [`get ${MERGE_REQUEST}`]: ["G.ExpandedMergeRequestSchema"],
  [`put ${MERGE_REQUEST}`]: ["G.ExpandedMergeRequestSchema", "G.EditMergeRequestOptions"],
  [`put ${MERGE_REQUEST}/merge`]: ["G.ExpandedMergeRequestSchema", "G.AcceptMergeRequestOptions"],
  [`get ${MERGE_REQUEST}/discussions`]: [`{ id: string; individual_note: boolean; notes: ${NOTE}[] }[]`, PAGED],
  [`post ${MERGE_REQUEST}/discussions/{discussion}/notes`]: [NOTE, TEXT],
  [`get ${MERGE_REQUEST}/reviewers`]: ["G.MergeRequestReviewerSchema[]", PAGED],
  [`get ${PROJECT}/merge_trains/merge_requests/{iid}`]: ["G.MergeTrainSchema"],
  [`post ${PROJECT}/merge_trains/merge_requests/{iid}`]: ["G.MergeTrainSchema", "{ sha?: string; squash?: boolean }"],
  [`get ${PROJECT}/repository/branches/{branch}`]: ["G.BranchSchema"],
  [`get ${PROJECT}/repository/commits/{sha}`]: ["G.ExpandedCommitSchema"],
  [`get ${PROJECT}/pipelines`]: ["G.PipelineSchema[]", `G.AllPipelinesOptions & ${PAGED}`],
  [`get ${PROJECT}/pipelines/{pipeline}/jobs`]: ["G.JobSchema[]", PAGED],
  [`get ${PROJECT}/pipelines/{pipeline}/bridges`]: ["G.BridgeSchema[]", PAGED],
  [`get ${PROJECT}/jobs/{job}/trace`]: ["unknown"],
};

const lines = Object.entries(ROUTES).map(
  ([route, [answer, takes = "{}"]]) => `"${route}": { answer: ${answer}; takes: ${takes} };`,
);
export const GITLAB_TYPES = `import type * as G from "@gitbeaker/core";\nexport type Routes = {\n${lines.join("\n")}\n};\n`;

const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const content = (schema) => ({ content: { "application/json": { schema } } });

/** Gitbeaker lets any field through, and requires many that GitLab leaves out. So only names and types are kept. */
const namesAndTypes = (schema) =>
  JSON.parse(JSON.stringify(schema), (key, value) =>
    ["required", "additionalProperties"].includes(key) ? undefined : value,
  );

export function openApiFrom(schema) {
  const { properties, definitions } = namesAndTypes(schema);
  const paths = {};
  for (const [route, { properties: types }] of Object.entries(properties)) {
    const [method, path] = route.split(" ");
    const taken = Object.entries(types.takes.properties ?? {}).map(([name, type]) => [snakeCase(name), type]);
    const request =
      method === "get"
        ? { parameters: taken.map(([name, schema]) => ({ name, in: "query", schema })) }
        : { requestBody: content({ type: "object", properties: Object.fromEntries(taken) }) };
    const status = { post: 201, delete: 204 }[method] ?? 200;
    paths[`/api/v4${path}`] ??= {};
    paths[`/api/v4${path}`][method] = { ...request, responses: { [status]: content(types.answer) } };
  }
  return { paths, definitions };
}
