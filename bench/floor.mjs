// The least that any durable engine must do: load zod and SQLite, then check and commit one output for each task.
import { writeFileSync } from "node:fs";
import { DatabaseSync } from "@photostructure/sqlite";
import { z } from "zod";

const schema = z.object({ value: z.number() });
const db = new DatabaseSync("floor.db");
db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE outputs (id TEXT PRIMARY KEY, value TEXT)");
const insert = db.prepare("INSERT INTO outputs VALUES (?, ?)");
for (let index = 0; index < Number(process.argv[2]); index++) {
  insert.run(`t${index}`, JSON.stringify(schema.parse(JSON.parse('{"value":1}'))));
}
db.close();
writeFileSync("report.json", JSON.stringify({ peakKiB: process.resourceUsage().maxRSS }));
