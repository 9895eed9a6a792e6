// How a person names an issue on a forge: `#12`, `owner/name#12`, or its address.
import { orUndefined } from "../../system/errors.ts";

export interface Reference {
  number: number;
  host?: string;
  /** The repository's, in lower case. */
  path?: string;
  isPull?: boolean;
}

const SHORT = /^((?:[\w.-]+\/)+[\w.-]+)?#(\d{1,9})$/;
const PAGE = /^\/(.+?)(?:\/-)?\/(issues|work_items|pulls?|merge_requests)\/(\d{1,9})(?:\/[\w/-]*)?$/i;

export function parseReference(task: string): Reference | undefined {
  const given = task.trim();
  const [, repository, short] = SHORT.exec(given) ?? [];
  if (short) return { number: Number(short), path: repository?.toLowerCase() };
  const url = /^https?:\/\/\S+$/i.test(given) ? orUndefined(() => new URL(given)) : undefined;
  const [, path, kind = "", number] = PAGE.exec(url?.pathname ?? "") ?? [];
  if (!url || !number) return undefined;
  const host = url.host.replace(/^www\./, "");
  return { number: Number(number), host, path: path?.toLowerCase(), isPull: /^(pull|merge)/i.test(kind) };
}
