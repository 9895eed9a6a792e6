// A project's things as GitHub's REST API shows them, with every field that its schema requires.

export const PATH = "owner/project";
const BEGINNING = Date.UTC(2026, 0);
const USER_URLS = "avatar followers following gists starred subscriptions organizations repos events received_events";
const REPOSITORY_URLS = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
  languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams
  trees`;
const REVIEW_STATES = { approve: "APPROVED", "request-changes": "CHANGES_REQUESTED", comment: "COMMENTED" };
/** An association is no right: anyone in the organisation is a member, and a concealed one is a contributor. */
const ASSOCIATIONS = { owner: "CONTRIBUTOR", bot: "CONTRIBUTOR", robot: "NONE", outsider: "MEMBER" };

/** In whole seconds, so two changes can have the same time. */
export const time = (at = BEGINNING) => new Date(at).toISOString().replace(/\.\d+/, "");
export const each = (names, value) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));
export const urls = (base, names) =>
  Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));
export const identified = (id) => ({ id, node_id: `N_${id}` });
const links = (href, names) => each(names, { href });
const times = ({ createdAt, updatedAt }) => ({ created_at: time(createdAt), updated_at: time(updatedAt) });

export function viewsAt(origin, project, owner) {
  const api = `${origin}/api/v3/repos/${PATH}`;
  const web = `${origin}/${PATH}`;
  const pageOf = ({ number, branch }) => `${web}/${branch ? "pull" : "issues"}/${number}`;

  function user({ id, login, isBot }) {
    const url = `${origin}/api/v3/users/${encodeURIComponent(login)}`;
    const account = { login, type: isBot ? "Bot" : "User", site_admin: false, gravatar_id: "" };
    return { ...identified(id), ...account, url, html_url: url.replace("/api/v3/users", ""), ...urls(url, USER_URLS) };
  }
  const by = (author) => ({ user: user(author), author_association: ASSOCIATIONS[author.role] });

  const minimalRepository = (account = owner) => ({
    ...identified(account.id + 5000),
    name: "project",
    full_name: `${account.login}/project`,
    owner: user(account),
    private: false,
    fork: account !== owner,
    description: null,
    url: api,
    html_url: web,
    ...urls(api, REPOSITORY_URLS),
  });

  const repository = (account) => ({
    ...minimalRepository(account),
    default_branch: "main",
    clone_url: `${web}.git`,
    ...each("mirror_url homepage language license", null),
    ...each("forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count", 0),
    ...each("has_projects has_wiki has_pages has_discussions has_downloads archived disabled", false),
    ...each("has_issues allow_squash_merge allow_merge_commit allow_rebase_merge", true),
    ...each("created_at updated_at pushed_at", time()),
  });

  const label = (name) => ({
    ...identified(1),
    name,
    url: `${api}/labels/${encodeURIComponent(name)}`,
    ...{ description: "", color: "cccccc", default: false, archived_by: null },
  });

  const count = (subject, wanted) => subject.comments.filter(({ kind }) => kind === wanted).length;

  const shared = (subject) => ({
    ...identified(subject.id),
    ...by(subject.author),
    ...times(subject),
    number: subject.number,
    html_url: pageOf(subject),
    title: subject.title,
    body: subject.body || null,
    state: subject.state === "open" ? "open" : "closed",
    closed_at: subject.state === "open" ? null : time(subject.updatedAt),
    labels: subject.labels.map(label),
    ...{ locked: false, assignee: null, milestone: null },
  });

  function issue(subject) {
    const url = `${api}/issues/${subject.number}`;
    const pullRequest = { url: `${api}/pulls/${subject.number}`, ...urls(pageOf(subject), "html diff patch") };
    return {
      ...shared(subject),
      ...urls(url, "labels comments events"),
      url,
      repository_url: api,
      comments: count(subject, "comment"),
      ...(subject.branch && { pull_request: pullRequest }),
    };
  }

  function listedPull(pull) {
    const url = `${api}/pulls/${pull.number}`;
    const end = (account, ref, sha) => ({
      ...{ label: `${account.login}:${ref}`, ref, sha },
      user: user(account),
      repo: repository(account),
    });
    return {
      ...shared(pull),
      ...urls(url, "diff patch issue commits review_comments review_comment comments statuses"),
      url,
      _links: links(url, "comments commits statuses html issue review_comments review_comment self"),
      draft: pull.draft,
      head: end(pull.fork ? pull.author : owner, pull.branch, pull.head),
      base: end(owner, pull.base, pull.baseCommit),
      merged_at: pull.mergeCommit ? time(pull.updatedAt) : null,
      merge_commit_sha: pull.mergeCommit ?? null,
      auto_merge: null,
    };
  }

  function pull(pull) {
    const known = pull.state === "open" && !pull.checking;
    const obstacle = project.obstacle(pull);
    const state = obstacle ? ({ conflict: "dirty", draft: "draft" }[obstacle] ?? "blocked") : "clean";
    return {
      ...listedPull(pull),
      merged: pull.state === "merged",
      merged_by: pull.mergedBy ? user(pull.mergedBy) : null,
      mergeable: known ? !pull.conflicts : null,
      mergeable_state: known ? state : "unknown",
      comments: count(pull, "comment"),
      review_comments: count(pull, "line"),
      maintainer_can_modify: false,
      ...each("commits additions deletions changed_files", 1),
    };
  }

  const said = (subject, { id, author, body }, anchor) => ({
    ...identified(id),
    ...by(author),
    body,
    html_url: `${pageOf(subject)}#${anchor}${id}`,
  });

  const comment = (subject, comment) => ({
    ...said(subject, comment, "issuecomment-"),
    ...times(comment),
    url: `${api}/issues/comments/${comment.id}`,
    issue_url: `${api}/issues/${subject.number}`,
  });

  const review = (pull, review) => ({
    ...said(pull, review, "pullrequestreview-"),
    state: REVIEW_STATES[review.verdict],
    commit_id: review.commit,
    submitted_at: time(review.createdAt),
    pull_request_url: `${api}/pulls/${pull.number}`,
    _links: links(pageOf(pull), "html pull_request"),
  });

  const lineComment = (pull, comment) => ({
    ...said(pull, comment, "discussion_r"),
    ...times(comment),
    ...each("commit_id original_commit_id", comment.commit),
    ...each("line original_line", comment.line),
    ...(comment.thread !== comment.id && { in_reply_to_id: comment.thread }),
    path: comment.path,
    diff_hunk: "@@ -1 +1 @@",
    pull_request_review_id: comment.review,
    url: `${api}/pulls/comments/${comment.id}`,
    pull_request_url: `${api}/pulls/${pull.number}`,
    _links: links(pageOf(pull), "self html pull_request"),
  });

  const event = ({ id, by, label, added, at }) => ({
    ...identified(id),
    ...each("commit_id commit_url performed_via_github_app", null),
    url: `${api}/issues/events/${id}`,
    event: added ? "labeled" : "unlabeled",
    actor: user(by),
    label: { name: label, color: "cccccc" },
    created_at: time(at),
  });

  return {
    api,
    web,
    owner,
    user,
    minimalRepository,
    repository,
    issue,
    listedPull,
    pull,
    comment,
    review,
    lineComment,
    event,
  };
}
