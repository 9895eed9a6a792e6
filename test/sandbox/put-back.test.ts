import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { looseSettings } from "../../src/sandbox/put-back.ts";
import { replaceFile } from "../../src/system/replace-file.ts";
import { scratch } from "../support/scratch.ts";

test("one sandbox does not undo what another has put back", () => {
  const folder = scratch();
  const path = join(folder, "settings.json");
  const write = (server) => replaceFile(path, JSON.stringify({ servers: { server } }), 0o600);
  const open = () => looseSettings([{ path, commandKeys: ["servers"] }], () => true, false)[0];
  write("mine");
  const older = open();
  write("mine");
  older.putBack(false);
  const newer = open();

  // Only a command of the older one can have done this, and the newer takes it for the user's.
  write("planted");
  for (const each of [newer, older, newer, older, newer]) each.putBack(false);
  expect(readFileSync(path, "utf8")).toContain("mine");
  expect(readdirSync(folder)).toHaveLength(2);
});
