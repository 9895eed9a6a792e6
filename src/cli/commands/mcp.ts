import type { Command } from "commander";
import { withDatabase } from "../../store/database.ts";

export function define(command: Command): void {
  command.action(async ({ temporal }: { temporal?: string }) => {
    const { openHost } = await import("../../gateway/host.ts");
    const { serveMcp } = await import("../../gateway/mcp/server.ts");
    await withDatabase(async (db) => {
      // There may be no gateway, so a run waits for the clock in its own process. A reply resumes one that waits for it.
      const host = await openHost(db, "clock", temporal);
      await serveMcp(host, command.parent?.version() ?? "", process.stdin, process.stdout).finally(host.close);
    });
  });
}
