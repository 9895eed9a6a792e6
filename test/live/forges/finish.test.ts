// A person opens a pull request and merges it, on each forge.
import { expect, test } from "vitest";
import { exits } from "../../support/project.ts";
import { FILES, issue, watching } from "../../support/watch.ts";
import { onEveryForge } from "../support/forges.ts";

onEveryForge((open) => {
  test("a proven commit is proposed later, and is merged only when the forge's rules allow", async () => {
    const forge = await open({ files: FILES, jobs: ["test"] });
    await forge.protect({ checks: ["test"] });
    const { smithers } = await watching(forge);
    const quick = ["--run-id=run", "--check=test -f a.js", "--no-review", "--untested-budget=0"];
    const [{ commit }] = (await exits(0, smithers(["converge", issue("a").body.split("\n")[0], ...quick]).done)).json
      .issues;
    const ask = (command) => smithers([command, "run", "--commit", commit, ...forge.flags]).done;

    await exits(0, ask("pr"));
    expect(await forge.pulls()).toMatchObject([{ state: "open", base: "main", head: commit }]);
    expect((await exits(4, ask("merge"))).stdout).toContain("was not merged");

    await forge.playCi();
    // A forge takes a moment to work out whether it can merge.
    await expect.poll(async () => (await ask("merge")).json, { timeout: 90_000 }).toMatchObject({ outcome: "done" });
    expect(await forge.pulls()).toMatchObject([{ state: "merged", head: commit }]);
    expect(await forge.read("main", "a.js")).toBe("// done");
  });
});
