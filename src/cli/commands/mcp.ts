import { Writable } from "node:stream";
import type { Command } from "commander";
import { errorBody } from "../../gateway/error-body.ts";
import { openContext } from "../../operations/context.ts";
import { serverDriver } from "../../runs/driver.ts";
import { addTemporalFlag } from "../flags.ts";
import { divertStdout, say } from "../print.ts";
import { plain } from "../text.ts";

export function define(command: Command): void {
  addTemporalFlag(command).action(async ({ temporal }: { temporal?: string }) => {
    const write = process.stdout.write.bind(process.stdout);
    const protocol = new Writable({ write: (chunk, _, done) => void write(chunk, () => done()) });
    // A project's runtimes are loaded here, and may print or throw.
    divertStdout();
    process.on("uncaughtException", (error) => say(plain(errorBody(error).error.message)));
    const { serveMcp } = await import("../../gateway/mcp/server.ts");
    // There may be no gateway, so a run waits for the clock in its own process. A reply resumes one that waits for it.
    const context = await openContext(temporal, serverDriver("clock", "mcp"));
    await serveMcp(context, command.parent?.version() ?? "", process.stdin, protocol).finally(context.close);
  });
}
