import { expect, test } from "vitest";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { FILES, issue, proposed, states, watching } from "../../support/watch.ts";

test("an idle pass over 200 issues and 20 pull requests costs at most 10 of GitHub's requests", async () => {
  const forge = await fakeGitHub({ files: FILES, jobs: ["test"] });
  await forge.protect({ checks: ["test"] });
  const { once } = await watching(forge);
  const first = [];
  for (let n = 0; n < 20; n++) first.push((await proposed(forge, `first${n}`)).number);
  await forge.playCi();
  // These are labelled too, so the watcher has to look at each.
  for (let n = 0; n < 180; n++) await forge.owner.open(issue(`later${n}`, `Depends on #${first[n % 20]}.`));
  await once();

  const before = forge.requests.length;
  const issues = await once();
  const made = forge.requests.slice(before);
  expect(states(issues)).toEqual([...Array(20).fill("ready"), ...Array(180).fill("waiting")]);
  expect(made.filter(({ write }) => write)).toEqual([]);
  const counted = made.filter(({ counted }) => counted).map(({ method, url }) => `${method} ${url}`);
  expect(counted.length, counted.join("\n")).toBeLessThanOrEqual(10);
  // Git's are not counted, but each costs a process.
  expect(made.filter(({ git }) => git).length).toBeLessThanOrEqual(10);
}, 900_000);
