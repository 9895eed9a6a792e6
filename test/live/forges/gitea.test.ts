import { expect, test } from "vitest";
import { behavesLikeAForge } from "../../support/forges/world-suite.ts";
import { useGitea } from "../support/gitea.ts";

const open = useGitea();

behavesLikeAForge(open);

test("a played job has a status and a log of Gitea's own", async () => {
  const forge = await open({ jobs: ["test"] });
  const { main } = await forge.branches();
  await forge.ci(main, { state: "failure", log: "one\ntwo" });
  const headers = { authorization: `Bearer ${forge.owner.token}` };
  const get = (path) => fetch(`${forge.url}/api/v1/repos/${forge.path}${path}`, { headers });

  const { statuses } = await (await get(`/commits/${main}/status`)).json();
  expect(statuses).toMatchObject([{ context: "CI / test (push)", status: "failure" }]);
  const { workflow_runs: runs } = await (await get(`/actions/runs?head_sha=${main}`)).json();
  const { jobs } = await (await get(`/actions/runs/${runs[0].id}/jobs`)).json();
  expect(await (await get(`/actions/jobs/${jobs[0].id}/logs`)).text()).toMatch(/ one\n.* two\n$/);
});
