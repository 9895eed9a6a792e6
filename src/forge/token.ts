import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { addKey } from "../system/secrets.ts";
import { refused } from "./failure.ts";
import type { ForgeKind } from "./forge.ts";
import { kindOfHost, type Place } from "./remote.ts";
import { ENTERPRISE, VARIABLES, withholdTokens } from "./token-variables.ts";

export interface Token {
  value: string;
  /** What to call it in a message. */
  source: string;
  /** What a token has to be allowed on this forge, as a sentence. */
  needs: string;
}

const NEEDS: Record<ForgeKind, string> = {
  github:
    "It needs the scope repo or, if fine-grained, to write Contents, Issues and Pull requests and to read Actions and Commit statuses.",
  gitlab: "It needs the scope api, and the role Developer or above.",
  gitea: "It needs the scopes write:repository, write:issue and read:user.",
};

/** From here on it is hidden in all that this process logs, stores or shows. */
export async function tokenFor({ kind, site }: Place): Promise<Token> {
  withholdTokens();
  const { host } = new URL(site);
  const names = [...(kind === "github" && !kindOfHost(site) ? ENTERPRISE : []), ...VARIABLES[kind]];
  const name = names.find((each) => process.env[each]?.trim());
  const value = name ? process.env[name]?.trim() : kind === "github" && (await loginOfGh(host));
  if (!value) {
    const or = kind === "github" ? ", or run: gh auth login" : "";
    throw refused(`There is no token for ${host}. Set ${VARIABLES[kind][0]}${or}. ${NEEDS[kind]}`);
  }
  const token = { value, source: name ?? "gh's login", needs: NEEDS[kind] };
  if (!/^[!-~]+$/.test(value))
    throw refused(`${token.source} holds a space or a character that no token has. Set it again.`);
  for (const form of [value, basicLogin(token)]) addKey(form, "the forge's token");
  return token;
}

/** How git sends it. Each forge ignores the name. */
export const basicLogin = ({ value }: Token) => Buffer.from(`x-access-token:${value}`).toString("base64");

async function loginOfGh(host: string): Promise<string | undefined> {
  const asked = promisify(execFile)("gh", ["auth", "token", "--hostname", host], { timeout: 15_000 });
  return (await asked.catch(() => undefined))?.stdout.trim();
}
