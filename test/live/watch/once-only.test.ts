// Whatever happens to the watchers, an issue gets one pull request, one of each comment, and one merge.
import { once } from "node:events";
import { expect, test } from "vitest";
import { start } from "../../support/cli.ts";
import { DROP } from "../../support/forges/tap.ts";
import { FILES, issue, watching } from "../../support/watch.ts";
import { onEveryForge } from "../support/forges.ts";

const ANSWER = "Use metres.";
const REVIEW = "Please say politely.";
const FLAGS = ["--once", "--merge"];

function work(prompt) {
  if (prompt.includes(REVIEW)) return "echo '// done politely' > a.js";
  return prompt.includes(ANSWER) ? "echo '// done' > a.js" : "echo 'Which unit?' > .smithers-question";
}

async function project(open) {
  const forge = await open({ files: FILES, jobs: ["test"] });
  await forge.protect({ checks: ["test"] });
  await forge.owner.open(issue("a"));
  return { forge, ...(await watching(forge, work)) };
}

/** Takes the issue through every kind of write. `pass` runs the watchers to their end, and gives what they said. */
async function expectOneOfEach(forge, pass) {
  const said = [];
  const ours = ({ comments }) => comments.filter(({ author }) => author === forge.bot.login).map(({ body }) => body);
  const step = async () => said.push(await pass());
  const check = (value) => expect(value, said.join("\n"));
  const first = await forge.git("rev-parse", "main");

  await step();
  check(ours(await forge.issue(1))).toHaveLength(2);
  await forge.owner.comment(1, ANSWER);
  await step();
  check(await forge.pulls()).toHaveLength(1);
  const [{ number }] = await forge.pulls();
  await forge.owner.review(number, { comments: [{ path: "a.js", line: 1, body: REVIEW }] });
  await forge.owner.commentOnPull(number, "Thank you for that.");
  await step();
  await forge.playCi();
  await step();

  const pulls = await forge.pulls();
  check(pulls).toMatchObject([{ state: "merged" }]);
  check(ours(pulls[0])).toEqual([expect.stringContaining("Done in"), expect.stringContaining("Done in")]);
  check(ours(await forge.issue(1))).toEqual([
    expect.stringContaining("is done"),
    expect.stringContaining("Which unit?"),
  ]);
  check(await forge.git("rev-list", "--first-parent", "--count", `${first}..main`)).toBe("1");
  check(await forge.read("main", "a.js")).toBe("// done politely");
}

/**
 * The same for a write and its repeat after a crash, though the repeat hides another process's id. The edits of the status
 * comment differ only in what the watcher says, so to save time they are told apart on one forge, but for the last.
 */
function identityOf({ method, path, git, bytes, json }, kind) {
  const what = git ? /[0-9a-f]{40}/.exec(bytes)[0] : JSON.stringify(json ?? "").replace(/<!--.*?-->/g, "");
  if (!what.includes("**Smithers")) return `${method} ${path} ${what}`;
  return kind === "github" || what.includes("is done") ? what : `${method} the status`;
}

onEveryForge((open, kind) => {
  test("a SIGKILL at each write repeats nothing", { timeout: 900_000 }, async () => {
    const { forge, watch, prompts } = await project(open);
    const killedAt = new Set();
    let watcher = null;
    const killOnce = (moment) => async (request, answer) => {
      // A merge that the forge puts off has written nothing.
      if (answer?.status >= 400) return;
      const point = `${moment} ${identityOf(request, forge.kind)}`;
      if (killedAt.has(point)) return;
      killedAt.add(point);
      watcher.child.kill("SIGKILL");
      await once(watcher.child, "exit");
      return DROP;
    };
    // A write that is never made is the same on every forge.
    const moments = forge.kind === "github" ? ["before", "after"] : ["after"];
    forge.onWrite(Object.fromEntries(moments.map((moment) => [moment, killOnce(moment)])));

    await expectOneOfEach(forge, async function pass() {
      watcher = watch(FLAGS);
      const { signal, stderr } = await watcher.done;
      return signal ? `${stderr}Killed ${[...killedAt].at(-1).slice(0, 160)}\n${await pass()}` : stderr;
    });

    expect(prompts).toHaveLength(3);
    const kinds = [
      /git-receive-pack/,
      /POST \S+\/(pulls|merge_requests) /,
      /Which unit/,
      /Done in/,
      /is done/,
      /\/merge /,
    ];
    for (const moment of moments) {
      const points = [...killedAt].filter((point) => point.startsWith(moment)).join("\n");
      for (const kind of kinds) expect(points).toMatch(kind);
    }
  });

  // What each forge does with two comments at once is in test/forge/contract.ts.
  if (kind !== "gitea") return;
  test("two watchers on one store, and a third on its own, repeat nothing", { timeout: 900_000 }, async () => {
    const { forge, watch, prompts, emptyStore } = await project(open);
    const elsewhere = { cwd: await forge.clone(), env: { ...forge.env, ...emptyStore() } };
    // The worst start: each store has looked, and found no comment, before either writes.
    let release = null;
    const stop = forge.onWrite({
      async before() {
        if (!release) return new Promise((resolve) => (release = resolve));
        stop();
        release();
      },
    });

    let steps = 0;
    await expectOneOfEach(forge, async () => {
      const third = start(
        ["watch", ...FLAGS, ...forge.flags, "--no-review", "--untested-budget=0", "--ci-quiet=0s"],
        elsewhere,
      );
      const ended = await Promise.all([watch(FLAGS), watch(FLAGS), third].map(({ done }) => done));
      for (const { code, stderr } of ended) expect([0, 3], stderr).toContain(code);
      // The store whose comment came second has deleted it, and has started nothing.
      if (++steps === 1)
        expect([forge.requests.filter(({ method }) => method === "DELETE").length > 0, prompts.length]).toEqual([
          true,
          1,
        ]);
      return ended.map(({ stderr }) => stderr).join("\n");
    });
  });
});
