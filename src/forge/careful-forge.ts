// The promises of `Forge`, kept once for every adapter.
import { createHmac } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { withoutKeys } from "../system/secrets.ts";
import { type Adapter, saidIn, sameName, type WholePull } from "./adapter.ts";
import { branchesOf } from "./branches.ts";
import { readableLog, stateOf } from "./ci.ts";
import type {
  Comment,
  Feedback,
  Forge,
  ForgeIssue,
  ForgeOptions,
  Mark,
  MergeOutcome,
  Pull,
  PullText,
  Subject,
  User,
} from "./forge.ts";
import { statusOf, unless } from "./http/api.ts";
import type { Place } from "./remote.ts";
import { withoutHidden, withoutInvisible } from "./text/hidden.ts";
import { markIn } from "./text/mark.ts";
import { bodyOf, closedBy, commentOf, fitted, titleOf, withTicksOf } from "./text/posted.ts";

/** For a mark, and for what makes text inert. */
const RESERVE = 12_000;
const BOT_NAME = /(^|[-_[])bot\]?$/i;

const asStored = (text: string) => text.replaceAll("\r", "").trim();
const sameText = (one: string, other: string) => asStored(one) === asStored(other);
const withoutBody = ({ body, ...pull }: WholePull): Pull => ({ ...pull, closes: closedBy(body) });

export function carefulForge(adapter: Adapter, { kind, site }: Place, options: ForgeOptions): Forge {
  const { me, transport } = adapter;
  const url = `${site}/${adapter.path}`;
  const fit = (text: string) => fitted(text, adapter.longestText);

  const canWrite = async (user: User) =>
    user.id > 0 && (options.writers?.some((login) => sameName(login, user.login)) || adapter.canWrite(user));

  const markOf = ({ author, body }: Comment) => (author.id === me.id ? markIn(body) : undefined);
  const shown = <Said extends Comment>(said: Said): Said => ({
    ...said,
    body: withoutKeys(withoutHidden(said.body)),
    ...(markOf(said) && { mark: markOf(said) }),
  });
  const shownIssue = (issue: ForgeIssue): ForgeIssue =>
    withoutKeys({ ...issue, title: withoutInvisible(issue.title).trim(), body: withoutHidden(issue.body) });

  async function issues(label: string, closedSince?: string): Promise<ForgeIssue[]> {
    // Gitea answers a label that it does not know with every issue. One that is opened between two pages comes twice.
    const all = await adapter.issues(label, closedSince);
    const labelled = all.filter(({ labels }) => labels.some((each) => sameName(each, label)));
    const byNumber = new Map(labelled.map((issue) => [issue.number, issue]));
    return [...byNumber.values()].sort((a, b) => a.number - b.number).map(shownIssue);
  }

  async function putComment(on: Subject, text: string, mark: Mark, over?: Pick<Mark, "data">): Promise<Comment> {
    const body = fit(commentOf(text, mark));
    let ours: Comment | undefined;
    const look = async () => {
      const [first, ...twins] = (await adapter.comments(on)).filter((each) => markOf(each)?.key === mark.key);
      // Two watchers that looked at the same moment have both written. Each keeps the older one.
      for (const { id } of twins) await unless([404], adapter.deleteComment(on, id));
      ours = first;
      const isAnothers = first && over && !isDeepStrictEqual(markOf(first)?.data, over.data);
      return first && (isAnothers || sameText(first.body, body)) ? first : undefined;
    };
    const act = async () => {
      if (ours) return adapter.editComment(on, ours.id, body);
      const added = await adapter.addComment(on, body);
      return (await look()) ?? ours ?? added;
    };
    return shown(await transport.once(look, act));
  }

  async function findPull(branch: string): Promise<Pull | undefined> {
    const all: Pull[] = [];
    for (const each of (await adapter.pulls(branch)).sort((a, b) => b.number - a.number)) {
      // Anyone can propose our branch, with words of their own, even after a maintainer has turned it down.
      if (each.branch === branch && (each.author.id === me.id || (await canWrite(each.author)))) all.push(each);
    }
    const found = all.find(({ state }) => state === "open") ?? all[0];
    // A list leaves out whether it conflicts.
    return found && withoutBody(await adapter.pull(found.number));
  }

  async function openPull({ title, body, closes, branch, target }: PullText & { branch: string; target: string }) {
    const add = () => adapter.addPull({ title: titleOf(title), body: fit(bodyOf(body, closes)), branch, target });
    // If it is refused as a duplicate, another process was quicker.
    const orTheirs = async (error: unknown) =>
      (statusOf(error) ? await findPull(branch) : undefined) ?? Promise.reject(error);
    return transport.once(
      () => findPull(branch),
      () => add().then(withoutBody, orTheirs),
    );
  }

  async function editPull(number: number, { title, body, closes, target }: Partial<PullText> & { target?: string }) {
    const wanted = { title: title && titleOf(title), body, target };
    const look = async () => {
      const now = await adapter.pull(number);
      if (body !== undefined) wanted.body = withTicksOf(now.body, fit(bodyOf(body, closes)));
      const isAsWanted = (part: keyof typeof wanted) => sameText(now[part], wanted[part] ?? now[part]);
      return isAsWanted("title") && isAsWanted("body") && isAsWanted("target") ? now : undefined;
    };
    await transport.once<unknown>(look, () => adapter.editPull(number, wanted));
  }

  async function feedback(pull: Pull): Promise<Feedback[]> {
    const comments = await adapter.comments({ pull: pull.number });
    const plain = comments.map((each): Feedback => ({ ...each, kind: "comment", resolved: false }));
    const all = new Map([...plain, ...(await adapter.reviews(pull))].map((each) => [each.id, each]));
    // Comments on lines come in a review, which has nothing of its own to say.
    const said = [...all.values()].filter(({ kind, body, verdict }) => kind !== "review" || body || verdict);
    return said.sort((a, b) => a.createdAt - b.createdAt).map(shown);
  }

  async function merge({ number }: Pull, commit: string): Promise<MergeOutcome> {
    let now: Pull;
    const look = async (): Promise<MergeOutcome | undefined> => {
      now = await adapter.pull(number);
      if (now.state === "closed") return { kind: "refused", reason: "it is closed" };
      if (now.head !== commit) return { kind: "head-moved" };
      return now.state === "merged" ? { kind: "merged" } : undefined;
    };
    const orRefusal = async (error: unknown): Promise<MergeOutcome> => {
      if (!statusOf(error) || statusOf(error) === 401) throw error;
      return (await look()) ?? { kind: "refused", reason: saidIn(error) };
    };
    return transport.once(look, () => adapter.merge(now, commit).catch(orRefusal));
  }

  return {
    kind,
    url,
    me,
    defaultBranch: adapter.defaultBranch,
    longestText: adapter.longestText - RESERVE,
    sign: (text) => createHmac("sha256", transport.token.value).update(text).digest("base64url"),
    ...branchesOf(`${url}.git`, transport, options),

    issues: (label) => issues(label),
    closedIssues: (label, since) => issues(label, new Date(since).toISOString().replace(/\.\d+/, "")),
    async issue(number) {
      const found = await adapter.issue(number);
      return found && shownIssue(found);
    },
    labelling: adapter.labelling,
    lastEdit: async (issue) =>
      (await adapter.edits(issue)).filter((edit) => edit !== undefined).sort((a, b) => b.at - a.at)[0],
    hidesEdits: async (issue) => adapter.hidesEdits?.(issue) ?? false,
    blockers: adapter.blockers,

    canWrite,
    isBot: async (user) => user.isApp || user.id < 0 || BOT_NAME.test(user.login) || (adapter.isBot?.(user) ?? false),

    comments: async (issue) => (await adapter.comments({ issue })).map(shown),
    putComment,

    findPull,
    pull: async (number) => withoutBody(await adapter.pull(number)),
    openPull,
    editPull,
    feedback,
    async reply(pull, { thread }, text, mark) {
      if (thread === undefined) return void (await putComment({ pull: pull.number }, text, mark));
      await transport.once<unknown>(
        async () => (await adapter.reviews(pull)).find((each) => markOf(each)?.key === mark.key),
        () => adapter.replyInThread(pull, thread, fit(commentOf(text, mark))),
      );
    },

    async ci(pull) {
      const checks = await adapter.checks(pull);
      return { ...checks, state: stateOf(checks) };
    },
    async branchCi(branch) {
      const checks = await adapter.branchChecks(branch);
      return { ...checks, state: stateOf(checks) };
    },
    log: async ({ logId, summary }) => readableLog((logId && (await adapter.log(logId))) || summary),
    merge,
  };
}
