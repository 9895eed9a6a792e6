// Installs the published schemas that the fake forges are checked against, and prints their folder.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { folderOf } from "../../../live/support/vendors.mjs";
import { GITLAB_TYPES, openApiFrom } from "./gitlab-types.mjs";

const PACKAGES = [
  "@gitbeaker/core@43.8.0",
  "@octokit/graphql-schema@16.0.0",
  "ajv@8.20.0",
  "ajv-formats@3.0.1",
  "graphql@16.16.0",
  "ts-json-schema-generator@2.4.0",
  "yaml@2.9.1",
];
/** It unpacks to 416 MB, of which one file is kept. */
const GITHUB = { spec: "@octokit/openapi@24.0.0", file: "package/generated/api.github.com.json" };

const cwd = folderOf("schemas");
const stamp = { path: join(cwd, "installed.json"), text: JSON.stringify([PACKAGES, GITHUB, GITLAB_TYPES]) };
const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", 2] });

function install() {
  console.error("Installing the schemas of GitHub and GitLab");
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), '{ "private": true }\n');
  run(
    "npm",
    "install",
    "--prefix",
    cwd,
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
    "--ignore-scripts",
    ...PACKAGES,
  );

  const archive = run("npm", "pack", "--silent", GITHUB.spec).trim();
  run("tar", "-xzf", archive, "--strip-components=2", GITHUB.file);
  rmSync(join(cwd, archive));

  const path = join(cwd, "gitlab.ts");
  writeFileSync(path, GITLAB_TYPES);
  const { createGenerator } = createRequire(path)("ts-json-schema-generator");
  const options = {
    path,
    skipTypeCheck: true,
    additionalProperties: true,
    jsDoc: "none",
    expose: "none",
    topRef: false,
  };
  writeFileSync(join(cwd, "gitlab.json"), JSON.stringify(openApiFrom(createGenerator(options).createSchema("Routes"))));
  writeFileSync(stamp.path, stamp.text);
}

if (!existsSync(stamp.path) || readFileSync(stamp.path, "utf8") !== stamp.text) install();
console.log(cwd);
