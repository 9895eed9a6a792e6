// An issue whose work begins from a commit that exists already, such as the head of a pull request.
import { describePlaces, secretsInCommits } from "../../git/added-secrets.ts";
import { invalidInput } from "../../system/errors.ts";
import { feedbackText } from "../feedback.ts";
import { joinWith } from "../merge/stack.ts";
import type { Repository } from "../repository.ts";
import { commitOf } from "./checkout.ts";
import type { Opening } from "./schema.ts";

export interface GivenOpening {
  /** A revision of the repository. All that the run commits descends from it, so a branch there only fast-forwards. */
  from: string;
  /** With it, a worker begins. Without, the commit is first proven as it is, unless it conflicts with the base. */
  feedback?: string;
  /** Who gave the feedback. */
  by?: string;
}

export async function openingOf(
  repository: Repository,
  given: GivenOpening,
  { id, base, hasWorker }: { id: string; base: string; hasWorker: boolean },
): Promise<Opening> {
  const text = given.feedback === undefined ? undefined : feedbackText(given.feedback);
  if (text && !hasWorker) throw invalidInput(`There is feedback on ${id}, and no worker to act on it.`);
  const head = await commitOf(repository.root, given.from);
  const {
    commit: from,
    parents = [head],
    conflicts,
  } = await joinWith(repository, base, { id, commit: head }, "the base");
  if (repository.plan.remote) {
    const secrets = await secretsInCommits(repository.root, head, base);
    if (secrets.length > 0)
      throw invalidInput(`${given.from} would be pushed with a secret: ${describePlaces(secrets)}. Take it out first.`);
    await repository.share(repository.refOf(id, "opening"), from);
  }
  const feedback = text ? { text, by: given.by, at: new Date().toISOString() } : undefined;
  const kind = hasWorker && (feedback || conflicts.length > 0) ? "work" : "merge";
  return { from, parents, conflicts, kind, feedback };
}
