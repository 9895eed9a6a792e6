// Gitea tells of no edit to a body in a private repository.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { FILES, states, watching } from "../../support/watch.ts";
import { useGitea } from "../support/gitea.ts";

const open = useGitea();
/** Gitea's times are in whole seconds. */
const nextSecond = () => sleep(1_010 - (Date.now() % 1_000));

it("an outsider's edit after the label needs a fresh one, also under a later comment", async () => {
  const forge = await open({ files: FILES, private: true });
  const { once, prompts } = await watching(forge, () => "echo '// done' > a.js");
  const numbers = [];
  for (const title of ["Untouched", "Edited", "Edited and commented on"]) {
    const number = await forge.outsider.open({ title, body: "As labelled." });
    await nextSecond();
    await forge.owner.label(number, "smithers");
    numbers.push(number);
  }
  await nextSecond();
  for (const number of numbers.slice(1)) await forge.outsider.edit(number, { body: "Edited later." });
  await nextSecond();
  await forge.outsider.comment(numbers[2], "Any news?");

  expect(states(await once(["--check", "grep -q done a.js"], { code: 3 }))).toEqual(["ready", "blocked", "blocked"]);
  expect(prompts).toEqual([expect.stringContaining("As labelled.")]);
});
