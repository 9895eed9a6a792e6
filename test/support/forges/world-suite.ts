// What every forge of the tests must do alike. The real Gitea passes it too, which keeps the fakes honest.
import { expect, test } from "vitest";
import { eventually } from "../cli.ts";
import { git, signedInAs } from "./git.ts";
import { DROP } from "./tap.ts";

export function behavesLikeAForge(open) {
  test("an issue is closed by a pull request that passes CI and review", async () => {
    const forge = await open({ files: { "a.txt": "one\n" }, jobs: ["test"] });
    const { owner, bot, outsider } = forge;
    await forge.protect();
    const issue = await outsider.open({ title: "Count on", body: "To three" });
    await outsider.edit(issue, { body: "To two" });
    await owner.label(issue, "smithers");
    await outsider.comment(issue, "Please");
    expect(await forge.issue(issue)).toMatchObject({
      body: "To two",
      state: "open",
      labels: ["smithers"],
      comments: [{ author: "outsider", body: "Please" }],
    });

    await expect(bot.push("main", { "a.txt": "two\n" })).rejects.toThrow(/protected/i);
    await expect(outsider.push("other", { "a.txt": "two\n" })).rejects.toThrow(/403|permission/);
    const red = await bot.push("two", { "a.txt": "too\n" });
    const pull = await bot.openPull({ branch: "two", title: "Count to two", body: `Closes #${issue}` });
    await forge.ci(red, { state: "failure", log: "a typo" });
    await owner.review(pull, { body: "Nearly", comments: [{ path: "a.txt", line: 1, body: "Spelling" }] });
    await expect(bot.merge(pull)).rejects.toThrow(/check/i);

    const green = await bot.push("two", { "a.txt": "two\n" });
    await eventually(async () => (await forge.pulls())[0].head === green);
    expect(await forge.playCi()).toBe(2);
    await bot.merge(pull);
    const [merged] = await forge.pulls();
    expect(merged).toMatchObject({ state: "merged", author: "smithers", branch: "two", base: "main", head: green });
    expect(merged.comments.map(({ body }) => body).sort()).toEqual(["Nearly", "Spelling"]);
    expect(await forge.read("main", "a.txt")).toBe("two");
    await eventually(async () => (await forge.issue(issue)).state === "closed");
    expect(forge.requests).toEqual([]);
  });

  test("a push can be lost before it arrives, or only its answer", async () => {
    const forge = await open();
    const checkout = await forge.clone();
    const push = () => git(checkout, ["push", "origin", "HEAD:refs/heads/copy"], signedInAs(forge.bot));

    const stop = forge.onWrite({ before: () => DROP });
    await expect(push()).rejects.toThrow();
    expect(await forge.branches()).not.toHaveProperty("copy");
    stop();
    forge.onWrite({ after: () => DROP });
    await expect(push()).rejects.toThrow();
    expect(await forge.branches()).toHaveProperty("copy");
  });
}
