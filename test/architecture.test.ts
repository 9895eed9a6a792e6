// Holds the source to the table of layers in docs/architecture.md.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const FILES = readdirSync(new URL("../src", import.meta.url), { recursive: true }).filter((name) =>
  /\.tsx?$/.test(name),
);
const PARTS = [...read("docs/architecture.md").matchAll(/^\| (\w+) +\| `([\w.-]+)\/?` +\|/gm)].map(
  ([, layer, name]) => ({ layer, name }),
);
const rankOf = (file) => PARTS.findIndex(({ name }) => name === file.split("/")[0]);
const filesOf = (...layers) => FILES.filter((file) => layers.includes(PARTS[rankOf(file)].layer));

const importsOf = (file) =>
  [...read(`src/${file}`).matchAll(/(?:\bfrom |\bimport[ (])"(\.\.?\/[^"]+\.tsx?)"/g)].map(([, path]) =>
    join(dirname(file), path),
  );
const forbiddenImports = (files, isForbidden) =>
  files.flatMap((file) =>
    importsOf(file).flatMap((target) => (isForbidden(target, file) ? `${file} imports ${target}` : [])),
  );
const mentions = (files, pattern) =>
  files.flatMap((file) =>
    read(`src/${file}`)
      .split("\n")
      .flatMap((line, index) => (pattern.test(line) ? `${file}:${index + 1}` : [])),
  );

it("the table has five layers, and names all that is at the top of src/", () => {
  expect([...new Set(PARTS.map(({ layer }) => layer))]).toEqual(["Surfaces", "Jobs", "Runs", "Agents", "Ground"]);
  expect(new Set(FILES.map((file) => file.split("/")[0]))).toEqual(new Set(PARTS.map(({ name }) => name)));
});

it("imports point down the table", () => {
  expect(forbiddenImports(FILES, (target, file) => rankOf(target) < rankOf(file))).toEqual([]);
});

it("no surface imports the store", () => {
  expect(forbiddenImports(filesOf("Surfaces"), (target) => target.startsWith("store/"))).toEqual([]);
});

it("a job uses no more of the engine or the store than a user's workflow can", () => {
  const isInternal = (target) => /^(store|engine)\//.test(target) && target !== "engine/run-workflow.ts";
  expect(forbiddenImports(filesOf("Jobs"), isInternal)).toEqual([]);
});

it("nothing below the jobs knows what a convergence is", () => {
  // A migration has to recognise what an earlier release stored.
  const below = filesOf("Runs", "Agents", "Ground").filter((file) => !file.startsWith("store/migrations/"));
  expect(mentions(below, /converge/i)).toEqual([]);
});

const VENDOR_FOLDER = /^agents\/(?:harnesses|providers)\/([\w-]+)\//;
/** These are not of any one vendor, and have to name many. */
const NAMES_VENDORS = {
  "the public exports": /^index\.ts$/,
  "the list of harnesses": /^agents\/harnesses\/list\.ts$/,
  "the list of providers, with their variables and quirks": /^agents\/providers\/(list|variables|quirks)\.ts$/,
  "the catalogue of models": /^agents\/models\//,
  "an error's words and headers, which any harness or gateway may pass on from any vendor": /^agents\/failures\//,
  "what a key looks like, which a process must know before it loads any agent":
    /^system\/(secrets|secret-values|token-formats)\.ts$/,
  "the entity for an ampersand, which is no vendor": /^dashboard\/parts\/markdown-tokens\.ts$/,
  "the scripted model, which plays each vendor's server": /^testing\/(formats\/|(model-server|script|side-calls)\.ts$)/,
};
const NEUTRAL = FILES.filter((file) => ![VENDOR_FOLDER, ...Object.values(NAMES_VENDORS)].some((one) => one.test(file)));

it("no code names a vendor outside the vendors' own folders", () => {
  // As words, these also mean a place in a text, and clouds whose files and pipelines are no matter of agents.
  const ambiguous = ["cursor", "aws", "azure", "google"];
  const folders = FILES.flatMap((file) => VENDOR_FOLDER.exec(file)?.[1].replace(/-code$/, "") ?? []);
  const names = [
    ...folders.filter((name) => !ambiguous.includes(name)),
    "open ai",
    "open router",
    "open code",
    "open claw",
  ];
  const word = new RegExp(`\\b(${[...new Set(names)].join("|")}|bedrock|vertex|moonshot|gpt)\\b`, "i");
  const wordsOf = (line) => line.replace(/([a-z])([A-Z])|([A-Z])([A-Z][a-z])|[_\d]/g, "$1$3 $2$4");
  // A comment may say whose quirk it is that the code allows for.
  const isComment = (line) => /^\s*(\/\/|\/?\*)/.test(line);
  const asVendor = /CURSOR_[A-Z]|(Cursor|Google)Agent|cursor-agent|"cursor"|\.cursor(rules|\/)/;
  const test = (line) => !isComment(line) && (word.test(wordsOf(line)) || asVendor.test(line));
  expect(["new OpenAIAgent()", "env.CLAUDE_HOME", "isCodex", "qwen3", "sample"].map(test)).toEqual([
    true,
    true,
    true,
    true,
    false,
  ]);
  expect(mentions(NEUTRAL, { test })).toEqual([]);
});

it("only the lists import from a vendor's folder", () => {
  expect(forbiddenImports(NEUTRAL, (target) => VENDOR_FOLDER.test(target))).toEqual([]);
});

it("whatever opens a sandbox, or asks what one hides, has the shipped harnesses declared", () => {
  // The list imports `agents/cli/` in its turn, and an adapter can be reached only through the list.
  const above = FILES.filter((file) => !/^(sandbox|agents\/cli)\//.test(file));
  const askers = above.filter((file) => /\b(openSandbox|secretPaths)\(/.test(read(`src/${file}`)));
  expect(askers).toContain("coding-agent/shell.ts");
  expect(askers.filter((file) => !importsOf(file).includes("agents/harnesses/shipped.ts"))).toEqual([]);
});
