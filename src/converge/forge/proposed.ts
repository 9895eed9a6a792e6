import type { Forge, Pull } from "../../forge/forge.ts";
import { idOfIssue } from "./issue.ts";

/** The open pull requests from those of `branches` that are named after an issue. */
export async function proposedFor(forge: Forge, issue: number, branches: readonly string[]): Promise<Pull[]> {
  const own = branches.filter((branch) => `${branch}-`.startsWith(`smithers/${idOfIssue(issue)}-`));
  const pulls = await Promise.all(own.map((branch) => forge.findPull(branch)));
  return pulls.flatMap((pull) => (pull?.state === "open" ? pull : []));
}

/** Runs and watchers take turns to look and to open, so the later sees the earlier's pull request. */
export function openAlone(forge: Forge, issue: number, wanted: Parameters<Forge["openPull"]>[0]): Promise<Pull> {
  return forge.inTurn(idOfIssue(issue), wanted.branch, async () => {
    await refuseRival(forge, issue, wanted.branch);
    return forge.openPull(wanted);
  });
}

/** Another run may have proposed a change for the issue since the work on `branch` began. */
async function refuseRival(forge: Forge, issue: number, branch: string): Promise<void> {
  const others = (await forge.branches("smithers/")).filter((each) => each !== branch);
  const [rival] = await proposedFor(forge, issue, others);
  if (!rival) return;
  const next = `This change is on the branch ${branch}. To propose it instead, close that one and try again.`;
  throw new Error(`#${issue} has a pull request already: ${rival.url}. ${next}`);
}
