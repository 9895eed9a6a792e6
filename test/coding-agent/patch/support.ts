import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const envelope = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
export const diffOf = (path, ...lines) => [`--- a/${path}`, `+++ b/${path}`, ...lines, ""].join("\n");

/** A property test's size. `SMITHERS_TEST_FUZZ=100` makes a run 100 times as long, and `SMITHERS_TEST_SEED` another. */
export const seeded = (runs) => ({
  seed: Number(process.env.SMITHERS_TEST_SEED ?? 1),
  numRuns: runs * Number(process.env.SMITHERS_TEST_FUZZ ?? 1),
});

/** All that is under `dir` but `.git`, by path: a file's bytes and mode, a link's target, or that it is a folder. */
export function snapshot(dir, under = "") {
  const entries = readdirSync(join(dir, under)).filter((name) => name !== ".git");
  return Object.fromEntries(
    entries.flatMap((name) => {
      const path = join(under, name);
      const stats = lstatSync(join(dir, path));
      if (stats.isDirectory()) return [[path, "folder"], ...Object.entries(snapshot(dir, path))];
      if (stats.isSymbolicLink()) return [[path, { link: readlinkSync(join(dir, path)) }]];
      return [[path, { bytes: readFileSync(join(dir, path), "latin1"), executable: (stats.mode & 0o100) !== 0 }]];
    }),
  );
}

/** Makes `dir` hold these files alone, each `{ path, bytes, executable }`. Of a file and a folder, the first wins. */
export function fill(dir, files) {
  for (const name of readdirSync(dir)) if (name !== ".git") rmSync(join(dir, name), { recursive: true });
  const written = [];
  for (const { path, bytes, executable } of files) {
    if (written.some((other) => `${other}/`.startsWith(`${path}/`) || path.startsWith(`${other}/`))) continue;
    written.push(path);
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), bytes, { encoding: "latin1", mode: executable ? 0o755 : 0o644 });
  }
}
