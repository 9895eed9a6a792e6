// Codex's ways to pay other than its saved login and `apiKey`.

import { join } from "node:path";
import { z } from "zod";
import { orUndefined } from "../../../system/errors.ts";
import { readIfThere } from "../../../system/paths.ts";
import { toml } from "../../../system/toml.ts";
import { eventShape, text } from "../../cli/event-shape.ts";
import { headlessLogin, type SignIn, type SignInSources } from "../../cli/sign-in.ts";
import { awsSignIn, BEDROCK } from "../../providers/aws/sign-in.ts";

const AMAZON = "amazon-bedrock";
const Config = eventShape({ model_provider: text, model_providers: z.record(text, eventShape({ env_key: text })) });

export function codexSignIn({ options, configDir, all, choosing }: SignInSources): SignIn | undefined {
  if (options.apiKey || options.env?.CODEX_API_KEY) return undefined;
  const { model_provider: name = "", model_providers: providers } = options.baseUrl ? {} : configIn(configDir);
  if (name === AMAZON) {
    // Its own settings choose the region, so it signs in by itself.
    const { broker: _, ...signIn } = awsSignIn(BEDROCK, all);
    const fix = `${signIn.fix} In the sandbox, a profile needs "~/.aws" in \`writable\`.`;
    return { ...signIn, fix, env: {} };
  }
  // A provider in the user's settings, such as Azure or OpenRouter, comes with the variable that it names.
  const variable = providers?.[name]?.env_key;
  if (!variable) return headlessLogin("CODEX_ACCESS_TOKEN", choosing.CODEX_ACCESS_TOKEN);
  const credentials = { [variable]: all[variable] };
  return { billing: "api-key", name, payer: [all[variable]], fix: `Check ${variable}.`, env: {}, credentials };
}

function configIn(configDir: string): z.infer<typeof Config> {
  const settings = readIfThere(join(configDir, "config.toml")).trim();
  if (!settings.includes("env_key") && !settings.includes(AMAZON)) return {};
  const { parse } = toml();
  // If it cannot be read, Codex says what is wrong with it.
  return orUndefined(() => Config.parse(parse(settings))) ?? {};
}
