import { createRequire } from "node:module";

/** Loaded on first use, since most commands read no TOML. */
export const toml = (): typeof import("smol-toml") => createRequire(import.meta.url)("smol-toml");
