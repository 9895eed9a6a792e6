// What a test can do with a forge, whichever it is: Gitea (test/live/support/gitea.ts), or the GitHub and GitLab fakes.
//
//   const number = await forge.owner.open({ title: "Fix add", labels: ["smithers"] });
//   await smithers(["watch", "--once", ...forge.flags], { cwd: await forge.clone(), env: forge.env });
//   await forge.playCi(() => ({ state: "failure", log: "1 test failed" }));
//   const [pull] = await forge.pulls();
//
// The people are `owner`, `bot` (can write; Smithers has its token), `robot` (another bot that can write) and
// `outsider`. Each has a `login` and a `token`, and these, all async:
//
//   open({ title, body, labels }) → number       edit(issue, { title, body })      comment(issue, text)
//   label(issue, name)   unlabel(issue, name)    close(issue)   reopen(issue)      block(issue, byIssue)
//   push(branch, files, { message, from }) → commit
//   openPull({ branch, title, body }) → number   commentOnPull(pull, text)         closePull(pull)   merge(pull)
//   review(pull, { verdict: "approve" | "request-changes" | "comment", body, comments: [{ path, line, body }] })
//
// And the forge itself, all async:
//
//   issue(number) → { number, title, body, state: "open" | "closed", labels, comments: [{ id, author, body }] }
//   pulls() → [{ number, title, body, state: "open" | "closed" | "merged", draft, author, branch, base, head,
//                comments: [{ id, author, body, path? }] }], oldest first, with the comments of reviews
//   protect({ checks: ["test"], approvals: 0 })   Nobody but the owner may then push to main
//   ci(commit, { name: "test", state: "success" | "failure" | "pending" | "skipped", log })
//   branches(), read(revision, path), git(...args)   See git.ts
//
// `requests`, `intercept` and `onWrite` (see tap.ts) see only what goes to `url`, and nothing that the people do.
import { scratch } from "../scratch.ts";
import { bareRepository, git, push, signedInAs } from "./git.ts";
import { tap } from "./tap.ts";

export const LOGINS = { owner: "owner", bot: "smithers", robot: "renovate-bot", outsider: "outsider" };

/**
 * `answer` serves the client. `direct` is an origin of the same forge that is not tapped, and `dir` its bare repository.
 * `people` and `methods` are the forge's own part of the above.
 */
export async function world({ kind, path, answer, direct, dir, issuePath = "issues", people, ...methods }) {
  const tapped = await tap(answer);
  const repository = bareRepository(dir);
  const remote = `${tapped.url}/${path}.git`;
  const directRemote = `${direct}/${path}.git`;
  for (const person of Object.values(people)) person.push = (...args) => push(directRemote, person, ...args);
  const judged = new Set();

  return {
    kind,
    path,
    remote,
    token: people.bot.token,
    env: { [`${kind.toUpperCase()}_TOKEN`]: people.bot.token },
    flags: ["--forge", kind],
    issueUrl: (number) => `${tapped.url}/${path}/${issuePath}/${number}`,
    ...tapped,
    ...repository,
    ...people,
    ...methods,

    /** A user's checkout, whose `origin` is the forge. It holds no token. */
    async clone() {
      const checkout = scratch();
      await git(checkout, ["clone", "--quiet", directRemote, "."], signedInAs(people.owner));
      await git(checkout, ["remote", "set-url", "origin", remote]);
      return checkout;
    },

    /**
     * Runs CI once on the head of each branch that has had none. `judge({ branch, commit, read })` gives what `ci` takes,
     * or nothing to leave that commit for later. Returns how many it ran.
     */
    async playCi(judge = () => ({ state: "success" })) {
      const before = judged.size;
      for (const [branch, commit] of Object.entries(await repository.branches())) {
        if (judged.has(commit)) continue;
        const result = await judge({ branch, commit, read: (file) => repository.read(commit, file) });
        if (!result) continue;
        judged.add(commit);
        await methods.ci(commit, result);
      }
      return judged.size - before;
    },
  };
}
