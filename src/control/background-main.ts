// The process that `runInBackground` starts.
import { once } from "node:events";
import { resultOf } from "../engine/run-workflow.ts";
import { withDatabase } from "../store/database.ts";
import { codeOf, messageOf } from "../system/errors.ts";
import type { Receipt } from "./background.ts";
import { type Job, runJob } from "./job.ts";

let sent: Promise<unknown> | undefined;
const send = (receipt: Receipt) => {
  sent ??= new Promise((resolve) => process.send?.(receipt, resolve));
};

const job: Job = (await once(process, "message"))[0];
try {
  const patience = job.patience ?? (job.settings.noWait ? "none" : "all");
  const run = await withDatabase((db) =>
    runJob(db, job, { patience, onStart: ({ id }) => send({ result: { runId: id, status: "running" } }) }),
  );
  send({ result: resultOf(run) });
} catch (error) {
  if (sent) console.error(messageOf(error));
  send({ error: { code: String(codeOf(error) ?? "INTERNAL"), message: messageOf(error) } });
}
await sent;
process.exit();
