// Knows a test's helper or data, where it has no test-like name, by who uses it.
import type { Repository } from "../repository.ts";
import { isCode, isDocs, isRunner, isTest } from "./file-kinds.ts";

const HELPER =
  /(?:^|\/)([\w-]*(?:help(?:er)?s?|support|testing|testlib|assert(?:ion)?s?|expect|matchers?|harness))[/.]/i;
const DATA = /(?:^|\/)((?:[\w-]*[_-])?(?:cases|vectors|answers|samples|baselines?|snapshots?|corpus))[/.]/i;
const ASSERTS = /\bassert|\bexpect\(|\bpytest\b|\btesting\.TB?\b/i;

/** The name alone would also fit source, and a library's source may well be used by nothing but its tests. */
export async function supportsTests(repository: Repository, base: string, path: string): Promise<boolean> {
  const name = (isCode(path) ? HELPER : DATA).exec(path)?.[1];
  if (!name || (isCode(path) && !ASSERTS.test((await repository.read(base, path)) ?? ""))) return false;
  const mention = `(^|[^[:alnum:]_-])${name}([/"']|[.][[:alpha:]]| import )|import ${name}`;
  const users = (await repository.pathsWith(base, mention, "--extended-regexp")).filter((user) => user !== path);
  return users.some(isTest) && users.every((user) => isTest(user) || isRunner(user) || isDocs(user));
}
