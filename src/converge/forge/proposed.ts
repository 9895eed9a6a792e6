import type { Forge, Pull } from "../../forge/forge.ts";
import { idOfIssue } from "./issue.ts";

/** The open pull requests from those of `branches` that are named after an issue. */
export async function proposedFor(forge: Forge, issue: number, branches: readonly string[]): Promise<Pull[]> {
  const own = branches.filter((branch) => `${branch}-`.startsWith(`smithers/${idOfIssue(issue)}-`));
  const pulls = await Promise.all(own.map((branch) => forge.findPull(branch)));
  return pulls.flatMap((pull) => (pull?.state === "open" ? pull : []));
}
