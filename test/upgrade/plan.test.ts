import { join } from "node:path";
import { expect, test } from "vitest";
import { planUpgrade } from "../../src/upgrade/plan.ts";
import { scratch } from "../support/scratch.ts";

const listing = (spec, more = {}) => JSON.stringify({ dependencies: { "smithers-orchestrator": spec }, ...more });
const specFor = (listed, to?) =>
  planUpgrade(scratch({ "package.json": listing(listed) }), to)
    .install.at(-1)
    .replace("smithers-orchestrator@", "");

test.each([
  ["^0.1.0", "latest"],
  ["0.1.0-beta.2", "latest"],
  [">= 0.1 <2", "latest"],
  ["*", "latest"],
  ["npm:@team/smithers@~1.2", "npm:@team/smithers@latest"],
])("the range %s is upgraded to %s", (listed, spec) => expect(specFor(listed)).toBe(spec));

test.each(["next", "github:team/smithers#main", "1team/smithers", "git+ssh://git@example.com/s.git", "file:../s.tgz"])(
  "%s is never swapped for the registry's package",
  (listed) => expect(specFor(listed)).toBe(listed),
);

test("--to takes a version, with or without the name, or a path from the current folder", () => {
  expect([specFor("*", "0.2.0"), specFor("*", " smithers-orchestrator@next")]).toEqual(["0.2.0", "next"]);
  const project = scratch({ "package.json": listing("*"), "src/new.tgz": "" });
  const plan = planUpgrade(join(project, "src"), "new.tgz");
  expect(plan).toMatchObject({
    project,
    install: ["npm", "install", `smithers-orchestrator@file:${project}/src/new.tgz`],
  });
});

test.each([
  [{ "pnpm-lock.yaml": "" }, "pnpm add"],
  [{ "app/yarn.lock": "", "package-lock.json": "" }, "yarn add"],
  [{ "package.json": '{ "packageManager": "bun@1.3.0" }' }, "bun add"],
  [{ "app/package.json": '\uFEFF{ "devDependencies":\r\n{ "smithers-orchestrator": "1" } }' }, "npm install -D"],
])("with %j it runs %s", (files, command) => {
  const { install } = planUpgrade(join(scratch({ "app/package.json": listing("1"), ...files }), "app"));
  expect(install.slice(0, -1).join(" ")).toBe(command);
});

test("only the project's own workflows are listed", () => {
  const workflow = "const flow = smithers(() => null);\r\nexport default flow;\r\n";
  const places = [".smithers/workflows/a.tsx", "b.js", "node_modules/p/c.js", "dist/d.js", "other/e.tsx", "f.md"];
  const files = { ...Object.fromEntries(places.map((place) => [place, workflow])), "other/.git": "" };
  const project = scratch({ ...files, "package.json": listing("1"), "g.ts": "export default 1;" });
  expect(planUpgrade(project).workflows).toEqual([".smithers/workflows/a.tsx", "b.js"]);
});

test.each([
  ["{}", undefined, /No package.json here or above lists/],
  ["{", undefined, /package.json cannot be read/],
  [listing("git+https://made-up-token@example.com/s.git"), undefined, /^The URL that Smithers comes from holds a/],
  [listing("1"), "", /Give --to/],
  [listing("1"), "--global", /Give --to/],
  [listing("1"), "./gone", /There is nothing at/],
])("%s with --to %s is refused", (manifest, to, cause) => {
  expect(() => planUpgrade(scratch({ "package.json": manifest }), to)).toThrow(cause);
});
