import { invalidInput } from "../../system/errors.ts";
import { parseJson } from "../../system/parse-json.ts";
import { redact } from "../../system/secrets.ts";
import type { Mark } from "../forge.ts";

const LONGEST_DATA = 8_192;
/** A mark counts only at the very start, where no quoted text can be, and no code fence is open yet. */
const MARK = /^<!-- smithers ([\w.:/-]{1,200})(?: ([\w-]+))? -->/;

export function markText({ key, data }: Mark): string {
  const json = Buffer.from(JSON.stringify(redact(data)) ?? "");
  const text = `<!-- ${["smithers", key, json.toString("base64url")].filter(Boolean).join(" ")} -->`;
  if (markIn(text)?.key === key && json.length <= LONGEST_DATA) return text;
  throw invalidInput(`A comment cannot be marked "${key}". Use letters, digits and _.:/-, and up to 8 kB of data.`);
}

export function markIn(body: string): Mark | undefined {
  const [, key, data] = MARK.exec(body) ?? [];
  if (!key) return undefined;
  return data ? { key, data: parseJson(Buffer.from(data, "base64url").toString()) } : { key };
}
