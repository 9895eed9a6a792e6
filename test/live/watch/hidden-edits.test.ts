// Gitea tells of no edit to a body in a private repository, and its times are in whole seconds.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { FILES, states, watching } from "../../support/watch.ts";
import { useGitea } from "../support/gitea.ts";

const open = useGitea();

it("an outsider's text reaches a model only once a writer has labelled our quote of it", async () => {
  const forge = await open({ files: FILES, private: true });
  const { owner, outsider } = forge;
  const { once, prompts } = await watching(forge, () => "echo '// done' > a.js");
  const pass = async () => states(await once(["--check", "grep -q done a.js"], { code: 3 }));
  const quotesOn = async (number) =>
    (await forge.issue(number)).comments.flatMap(
      ({ body }) => /what you labelled[\s\S]*\n(.+\.)\n/.exec(body)?.[1] ?? [],
    );
  const kept = await outsider.open({ title: "Kept", body: "As labelled." });
  const swapped = await outsider.open({ title: "Swapped", body: "As labelled." });
  await owner.label(kept, "smithers");
  await owner.label(swapped, "smithers");
  await outsider.edit(swapped, { body: "Edited at once." });
  expect(await pass()).toEqual(["blocked", "blocked"]);
  expect([await quotesOn(kept), await quotesOn(swapped)]).toEqual([["As labelled."], ["Edited at once."]]);

  // A label in the quote's own second may have come before it.
  await sleep(1_050);
  for (const number of [kept, swapped]) {
    await owner.unlabel(number, "smithers");
    await owner.label(number, "smithers");
  }
  await outsider.edit(swapped, { body: "Edited again." });
  await outsider.comment(kept, "Any news?");
  expect(await pass()).toEqual(["ready", "blocked"]);
  expect(await quotesOn(swapped)).toEqual(["Edited at once.", "Edited again."]);
  expect(prompts).toEqual([expect.stringContaining("As labelled.")]);
});
