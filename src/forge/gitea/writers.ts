// Gitea has no one answer to who may write, so this takes the best that the token's rights allow.
import { z } from "zod";
import { anything } from "../adapter.ts";
import type { ForgeOptions, User } from "../forge.ts";
import { user } from "../github/shapes.ts";
import { type Api, statusOf, unless } from "../http/api.ts";

const WRITES = ["write", "admin", "owner"];
const team = z.object({
  id: z.number(),
  permission: z.string(),
  units_map: z.record(z.string(), z.string()).nullish(),
});

export function giteaWriters(
  top: Api,
  api: Api,
  own: { me: User; organisation: string; admin: boolean; push: boolean },
  options: ForgeOptions,
) {
  let hasWarned = false;
  return async ({ id, login }: User): Promise<boolean> => {
    if (id === own.me.id) return own.push;
    // Teams let readers be assigned too, so that list is exact only for a person's repository, which has none.
    const teams = await api.get("/teams", z.array(team)).catch((error) => {
      if (statusOf(error) === 405) return "none" as const;
      return statusOf(error) === 403 ? [] : Promise.reject(error);
    });
    if (teams === "none") return (await api.get("/assignees", z.array(user))).some((each) => each.id === id);

    const name = encodeURIComponent(login);
    const asked = api.get(`/collaborators/${name}/permission`, z.object({ permission: z.string() }));
    if (WRITES.includes((await unless([403, 404], asked))?.permission ?? "")) return true;
    // That says "read" of someone whose team has its rights unit by unit.
    for (const { id, permission, units_map } of teams) {
      if (![permission, units_map?.["repo.code"]].some((right) => WRITES.includes(right ?? ""))) continue;
      if (await unless([403, 404], top.get(`/teams/${id}/members/${name}`, anything))) return true;
    }
    // Only an owner may read who is in the owners' team.
    const standing = top.get(
      `/users/${name}/orgs/${own.organisation}/permissions`,
      z.object({ is_owner: z.boolean() }),
    );
    if ((await unless([403, 404], standing))?.is_owner) return true;
    if (!own.admin && !hasWarned && !options.writers?.length) {
      hasWarned = true;
      const fix = `Make ${own.me.login} an administrator of the repository, or list its writers in SMITHERS_FORGE_WRITERS.`;
      options.onWait?.(
        `Gitea does not tell ${own.me.login} whether ${login} may write, so they count as an outsider. ${fix}`,
      );
    }
    return false;
  };
}
