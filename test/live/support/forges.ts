import { describe } from "vitest";
import { fakeGitHub } from "../../support/forges/github/index.ts";
import { fakeGitLab } from "../../support/forges/gitlab/index.ts";
import { useGitea } from "./gitea.ts";

/** Calls `suite(open, kind)` in a group for each forge. `open(options)` makes a repository. */
export function onEveryForge(suite) {
  describe("on a real Gitea", () => suite(useGitea(), "gitea"));
  describe("on the GitHub fake", () => suite(fakeGitHub, "github"));
  describe("on the GitLab fake", () => suite(fakeGitLab, "gitlab"));
}
