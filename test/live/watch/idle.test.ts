import { expect, test, vi } from "vitest";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { FILES, issue, states, watching } from "../../support/watch.ts";

test("an idle pass over 200 issues and 20 pull requests costs at most 10 of GitHub's requests", async () => {
  vi.stubEnv("SMITHERS_SANDBOX", "off");
  const forge = await fakeGitHub({ files: FILES, jobs: ["test"] });
  await forge.protect({ checks: ["test"] });
  const { once } = await watching(forge);
  for (let n = 1; n <= 20; n++) await forge.owner.open(issue(`first${n}`));
  await once(["-c", "10"]);
  await forge.playCi();
  // These are labelled too, so the watcher has to look at each.
  for (let n = 0; n < 180; n++) await forge.owner.open(issue(`later${n}`, `Depends on #${1 + (n % 20)}.`));
  await once();

  const before = forge.requests.length;
  const issues = await once();
  const made = forge.requests.slice(before);
  expect(states(issues)).toEqual([...Array(20).fill("ready"), ...Array(180).fill("waiting")]);
  expect(made.filter(({ write }) => write)).toEqual([]);
  const counted = made.filter(({ counted }) => counted).map(({ method, url }) => `${method} ${url}`);
  expect(counted.length, counted.join("\n")).toBeLessThanOrEqual(10);
}, 900_000);
