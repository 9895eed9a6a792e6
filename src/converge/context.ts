// What every stage of a convergence works with.
import { resolve } from "node:path";
import { withholdTokens } from "../forge/token-variables.ts";
import { learnSecrets } from "../seats/known-secrets.ts";
import type { TaskRun } from "../workflow/components.ts";
import { asFault } from "./checks/faults.ts";
import type { Plan } from "./plan/schema.ts";
import { Repository } from "./repository.ts";

export interface Context {
  repository: Repository;
  plan: Plan;
  /** Tells whoever is watching what is being done. */
  progress(text: string): void;
  span?: TaskRun["span"];
}

export interface Caller {
  rootDir?: string;
  abortSignal?: AbortSignal;
  progress?(text: string): void;
  span?: TaskRun["span"];
}

/** A full disk comes out as a fault of the machine, whichever write has met it. */
export async function withContext<T>(plan: Plan, caller: Caller, work: (context: Context) => Promise<T>): Promise<T> {
  const { rootDir = ".", abortSignal, progress = () => {}, span } = caller;
  const repository = await Repository.open(rootDir, plan, abortSignal);
  const copied = plan.copy?.map(({ from }) => resolve(repository.root, from));
  learnSecrets(repository.root, copied);
  if (plan.usesForge) withholdTokens();
  try {
    return await work({ repository, plan, progress, span });
  } catch (error) {
    throw asFault(error);
  } finally {
    await repository.close();
  }
}

/** The same context, whose reports of progress begin with the name of a phase. */
export function inPhase(context: Context, phase: string): Context {
  return { ...context, progress: (text) => context.progress(`${phase}: ${text}`) };
}
