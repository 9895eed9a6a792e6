// What a fake forge holds, and the rules that GitHub and GitLab share. Each shows it through its own API.
import { mentionsIn } from "./text.ts";

export class Project {
  issues = [];
  pulls = [];
  /** The commit of each branch, as of the last push or merge. */
  heads = {};
  /** `{ id, commit, jobs }`: GitLab's pipelines, and GitHub's workflow runs and statuses. */
  pipelines = [];
  /** What `protect` was given, once main is protected. */
  protection = null;
  /** `{ by, mention }` or `{ by, command }`, for each that took effect. */
  effects = [];
  #lastId = 1000;

  /** `dialect` has what differs between the forges: see github/index.ts and gitlab/index.ts. */
  constructor(repository, dialect) {
    this.repository = repository;
    this.dialect = dialect;
  }

  nextId = () => ++this.#lastId;
  issue = (number) => this.issues.find((issue) => issue.number === Number(number));
  pull = (number) => this.pulls.find((pull) => pull.number === Number(number));

  /** Acts on a text that `by` posts on an issue or a pull request, and gives what is kept of it. */
  async #post(subject, by, text, previous = "") {
    const kept = await this.dialect.runCommands(this, subject, by, text);
    const known = mentionsIn(previous);
    for (const mention of mentionsIn(kept)) if (!known.includes(mention)) this.effects.push({ by: by.login, mention });
    subject.updatedAt = Date.now();
    return kept;
  }

  async #open(list, author, { body = "", ...fields }) {
    const number = 1 + (this.dialect.sharesNumbers ? this.issues.length + this.pulls.length : list.length);
    const empty = { body: "", labels: [], events: [], comments: [], blockers: [] };
    const subject = { id: this.nextId(), number, author, state: "open", createdAt: Date.now(), ...empty, ...fields };
    list.push(subject);
    subject.body = await this.#post(subject, author, body);
    return subject;
  }

  openIssue = (author, { title, body }) => this.#open(this.issues, author, { title, body });

  /** A `fork`'s branch only shares its name with ours. */
  async openPull(author, { branch, base = "main", title, body, draft = false, fork = false }) {
    const head = this.heads[fork ? base : branch];
    const conflicts = !(await this.repository.mergedTree(this.heads[base], head));
    const fields = { title, body, branch, base, head, draft, fork, conflicts, checking: true, queued: false };
    return this.#open(this.pulls, author, { ...fields, baseCommit: this.heads[base], earlierHeads: [] });
  }

  async edit(subject, by, { title = subject.title, body = subject.body }) {
    Object.assign(subject, { title, updatedAt: Date.now() });
    if (body === subject.body) return;
    subject.body = await this.#post(subject, by, body, subject.body);
    subject.lastEdit = { by, at: Date.now() };
    this.note(subject, by, "changed the description");
  }

  setLabel(subject, by, label, added) {
    if (subject.labels.includes(label) === added) return;
    subject.labels = added ? [...subject.labels, label] : subject.labels.filter((other) => other !== label);
    subject.updatedAt = Date.now();
    subject.events.push({ id: this.nextId(), by, label, added, at: subject.updatedAt });
  }

  setState(subject, state) {
    if (subject.state !== "merged") Object.assign(subject, { state, updatedAt: Date.now(), queued: false });
  }

  #add(subject, fields) {
    const id = this.nextId();
    subject.updatedAt = Date.now();
    const comment = { id, thread: id, createdAt: subject.updatedAt, updatedAt: subject.updatedAt, ...fields };
    subject.comments.push(comment);
    return comment;
  }

  /** `kind` is "comment", "review" (with a `verdict`) or "line" (with a `path` and a `line`). */
  async comment(subject, author, text, fields = {}) {
    const body = await this.#post(subject, author, text);
    return this.#add(subject, { kind: "comment", author, body, commit: subject.head, ...fields });
  }

  /** GitLab lists what happened among what was said, under the name of whoever did it. */
  note = (subject, author, body) => this.#add(subject, { kind: "system", author, body });

  async editComment(subject, comment, by, text) {
    comment.body = await this.#post(subject, by, text, comment.body);
    comment.updatedAt = Date.now();
  }

  deleteComment(subject, comment) {
    subject.comments = subject.comments.filter((other) => other !== comment);
    subject.updatedAt = Date.now();
  }

  async review(pull, author, { verdict = "comment", body = "", comments = [] }) {
    const review = await this.comment(pull, author, body, { kind: "review", verdict });
    for (const { body, ...place } of comments) {
      await this.comment(pull, author, body, { kind: "line", review: review.id, ...place });
    }
    if (verdict === "approve") this.note(pull, author, "approved this merge request");
    if (verdict === "request-changes") this.note(pull, author, "requested changes");
    return review;
  }

  /** Each reviewer's last word, other than a comment. */
  verdicts(pull) {
    const reviews = pull.comments.filter(({ kind, verdict }) => kind === "review" && verdict !== "comment");
    return [...new Map(reviews.map((review) => [review.author, review])).values()];
  }

  pipelineOf = (commit) => this.pipelines.findLast((pipeline) => pipeline.commit === commit);

  /** A job that runs again replaces the one of the same name, under a new id. */
  async setJob(commit, job) {
    if (!this.pipelineOf(commit)) {
      const branch = Object.keys(this.heads).find((name) => this.heads[name] === commit) ?? "main";
      const pipeline = { id: this.nextId(), commit, sha: commit, ref: branch, createdAt: Date.now(), jobs: [] };
      this.pipelines.push({ ...pipeline, ...(await this.dialect.placePipeline?.(this, commit)) });
    }
    const pipeline = this.pipelineOf(commit);
    pipeline.jobs = [...pipeline.jobs.filter(({ name }) => name !== job.name), { id: this.nextId(), ...job }];
  }

  /** Why it cannot be merged, if so. */
  obstacle(pull) {
    if (pull.state !== "open") return "not-open";
    if (this.dialect.isDraft(pull)) return "draft";
    if (pull.conflicts) return "conflict";
    if (!this.protection || pull.base !== "main") return null;
    const verdicts = this.verdicts(pull).flatMap(({ author, verdict }) => (author.canWrite ? verdict : []));
    if (verdicts.includes("request-changes")) return "changes-requested";
    if (verdicts.length < this.protection.approvals) return "approvals";
    return this.dialect.passesChecks(this, pull) ? null : "checks";
  }

  async merge(pull, by, { squash = false, message } = {}) {
    const base = this.heads[pull.base];
    const squashed = squash ? `\n\n${await this.repository.messagesBetween(base, pull.head)}` : "";
    message ??= `Merge branch '${pull.branch}'\n\n${pull.title}${squashed}`;
    const mergeCommit = await this.repository.commitMerge(base, pull.head, { squash, message });
    await this.repository.git("update-ref", `refs/heads/${pull.base}`, mergeCommit, base);
    this.setState(pull, "merged");
    Object.assign(pull, { mergeCommit, mergedBy: by });
    if (pull.base === "main") this.#closeAll(this.dialect.closedByPull(pull));
    await this.digestPush(by);
  }

  #closeAll(numbers) {
    for (const issue of numbers.flatMap((number) => this.issue(number) ?? [])) this.setState(issue, "closed");
  }

  async digestPush(by) {
    const before = this.heads;
    this.heads = await this.repository.branches();
    const moved = (branch) => before[branch] !== this.heads[branch];
    if (before.main && moved("main")) {
      this.#closeAll(this.dialect.closedByCommits(await this.repository.messagesBetween(before.main, "main")));
    }
    for (const pull of this.pulls.filter(({ state, fork }) => state === "open" && !fork)) {
      if (!this.heads[pull.branch] || !this.heads[pull.base]) this.setState(pull, "closed");
      else if (moved(pull.branch) || moved(pull.base)) await this.recheck(pull, by);
    }
  }

  async recheck(pull, by) {
    if (pull.head !== this.heads[pull.branch]) {
      pull.earlierHeads.push(pull.head);
      Object.assign(pull, { head: this.heads[pull.branch], queued: false });
      this.note(pull, by, "added 1 commit");
    }
    pull.conflicts = !(await this.repository.mergedTree(this.heads[pull.base], pull.head));
    pull.checking = true;
  }
}
