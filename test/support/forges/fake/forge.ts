// A fake forge behind the interface of ../world.ts. Beyond that interface, it has:
//
//   effects                    Each mention and quick action that took effect: { by, mention } or { by, command }
//   throttle({ seconds, … })   From the next request on, the API refuses for that long. See each forge's `limited`
//   runQueue()                 Merges what is in the merge queue or train
//   protect({ queue, … })      Also `rulesets` on GitHub, and `maintainersOnly` on GitLab
//   ci(commit, { state, … })   Also "cancelled" and "manual", and on GitLab `allowFailure` and `child`
//   openPull({ fork: true })   and resolveThreads(pull), for each person
//
// Each of `requests` also says whether it was `counted` against the rate limit, or `limited`.
// Nothing is pending after a push until `ci` says so.
import { expect, onTestFinished } from "vitest";
import { violations } from "../schemas/check.ts";
import { serve } from "../tap.ts";
import { LOGINS, world } from "../world.ts";
import { actionsOf, readersOf } from "./people.ts";
import { Project } from "./project.ts";
import { hostedRepository } from "./repository.ts";

function tokenOf({ headers }) {
  const [scheme, value] = headers.authorization?.split(" ") ?? [];
  return scheme === "Basic" ? atob(value).split(":")[1] : (value ?? headers["private-token"]);
}

function oneAtATime() {
  let last = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

export async function fakeForge(dialect, { files = { "README.md": "# Project\n" }, jobs = [], private: hidden }) {
  const repository = await hostedRepository();
  const project = new Project(repository, dialect);
  const people = {};
  for (const [role, login] of Object.entries(LOGINS)) {
    const account = { id: project.nextId(), role, login, canWrite: role !== "outsider", isBot: role === "robot" };
    people[role] = { ...account, ...dialect.account(role) };
    Object.assign(people[role], actionsOf(project, people[role]));
  }
  const api = await dialect.api(project, Object.values(people));
  const inTurn = oneAtATime();
  let throttled = null;
  const broken = [];
  onTestFinished(() => expect([...new Set(broken)], "what breaks the published schema").toEqual([]));

  async function answerGit(request, user) {
    const pushes = request.url.href.endsWith("git-receive-pack");
    if (!request.path.startsWith(`/${dialect.path}.git/`)) return { status: 404 };
    if (!user && (pushes || hidden || tokenOf(request))) {
      return { status: 401, headers: { "www-authenticate": 'Basic realm="git"' } };
    }
    if (pushes && !dialect.mayPush(user)) return { status: 403 };
    const protectedRef = project.protection && user?.role !== "owner" ? "refs/heads/main" : "";
    const rules = { PROTECTED_REF: protectedRef, ...dialect.pushRules(user) };
    const answered = await repository.serve(request, user?.login, rules);
    if (request.write) await project.digestPush(user);
    return answered;
  }

  async function answerApi(request, user) {
    if (!dialect.isApi(request.path)) return { status: 404, body: "Not Found" };
    if (throttled) throttled.until ??= Date.now() + throttled.seconds * 1000;
    request.limited = throttled !== null && Date.now() < throttled.until;
    if (request.limited) return dialect.limited(throttled);
    const answered = await api(request, user);
    broken.push(...violations(dialect.kind, request, answered));
    return answered;
  }

  function answer(request) {
    const user = Object.values(people).find(({ token }) => token === tokenOf(request));
    return inTurn(() => (request.git ? answerGit : answerApi)(request, user));
  }

  const forge = await world({
    kind: dialect.kind,
    path: dialect.path,
    issuePath: dialect.issuePath,
    answer,
    direct: await serve(answer),
    dir: repository.dir,
    people,
    ...readersOf(project),
    effects: project.effects,
    throttle(how = {}) {
      throttled = { seconds: 1, ...how };
    },
    async protect(rules = {}) {
      project.protection = { checks: ["test"], approvals: 0, ...rules };
    },
    ci: (commit, { name = "test", log = "", ...rest }) =>
      inTurn(() => project.setJob(commit, { name, log, external: !jobs.includes(name), ...rest })),
    runQueue: () =>
      inTurn(async () => {
        for (const pull of project.pulls) if (pull.queued) await project.merge(pull, people.bot);
      }),
  });
  await forge.owner.push("main", files, { message: "Start" });
  return forge;
}
