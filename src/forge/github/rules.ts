import { z } from "zod";
import { inPath } from "../adapter.ts";
import type { Api } from "../http/api.ts";

const rule = z.object({
  type: z.string(),
  parameters: z.object({ required_status_checks: z.array(z.object({ context: z.string() })).optional() }).optional(),
});

/** What rulesets ask of a branch. A private repository on the free plan has none, and says so with 403. */
export async function rulesOf(api: Api, branch: string): Promise<z.infer<typeof rule>[]> {
  return (
    (await api.ifOffered(`rules ${branch}`, [403, 404], () => api.list(`/rules/branches/${inPath(branch)}`, rule))) ??
    []
  );
}
