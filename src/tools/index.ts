import { bash, grep } from "./commands.ts";
import { edit, read, write } from "./files.ts";

export { bash, edit, grep, read, write };

/** All five, for an AI SDK agent's `tools`. They work in the directory of the task that calls them. */
export const tools = { read, write, edit, grep, bash };
