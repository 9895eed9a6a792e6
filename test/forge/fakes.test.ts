import { describe } from "vitest";
import { fakeGitHub } from "../support/forges/github/index.ts";
import { fakeGitLab } from "../support/forges/gitlab/index.ts";
import { behavesLikeAForge } from "../support/forges/world-suite.ts";

describe("the GitHub fake", () => behavesLikeAForge(fakeGitHub));
describe("the GitLab fake", () => behavesLikeAForge(fakeGitLab));
