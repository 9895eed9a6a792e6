import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { eventually, start } from "../support/cli.ts";
import { FIX, IS_FIXED } from "../support/converge.ts";
import { project } from "../support/converge-cli.ts";
import { gateway } from "../support/gateway.ts";
import { exits, whileRunning } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";

const FLAGS = ["--check", IS_FIXED, "--agent", "worker", "--no-review", "--untested-budget", "0"];
const ASKS = [{ shell: "echo 'Which sign?' > .smithers-question" }, "Asked."];
const COMMAND = "smithers revise run 'YOUR ANSWER' --issue fix-add";

it("shows a question with the command that answers it, and revises the change after the run has ended", async () => {
  const p = await project([...ASKS, { shell: FIX }, "Done.", { shell: "echo Adds. > NOTES.md" }, "Done."]);
  const asked = await exits(3, p.start(...FLAGS, "--no-wait"));
  expect(asked.json.issues[0].question).toBe("Which sign?");
  expect(asked.stderr).toContain(`To answer: ${COMMAND}`);
  for (const command of ["status", "why"]) {
    const { stdout } = await exits(0, start([command, "run"], { cwd: p.dir }));
    for (const part of ["Which sign?", COMMAND]) expect(stdout).toContain(part);
  }

  const { branch } = (await exits(0, p.smithers("revise", "run", "Plus."))).json.issues[0];
  const revised = await exits(0, p.smithers("revise", "run", "Write it down", "--key", "1"));
  expect(revised.json.issues[0]).toMatchObject({ status: "converged", branch });
  expect(p.git("show", `${branch}:NOTES.md`)).toBe("Adds.");
  expect((await exits(0, p.smithers("revise", "run", "Write it down", "--key", "1"))).json).toEqual(revised.json);
  expect(p.worker.requests).toHaveLength(6);
});

it("answers a run that another process is running, and waits for its result", async () => {
  const p = await project([...ASKS, { shell: FIX }, "Done."]);
  const running = p.start(...FLAGS);
  await whileRunning(running, async () => (await p.smithers("status", "run").done).json?.questions);
  const { json } = await exits(0, p.smithers("revise", "run", "Plus."));
  expect(json).toEqual((await exits(0, running)).json);
});

it("goes on when the same feedback is given again after a kill, and takes it once", async () => {
  const p = await project([
    { shell: FIX },
    "Done.",
    () => new Promise(() => {}),
    { shell: "echo > NOTES.md" },
    "Done.",
  ]);
  await exits(0, p.smithers("converge", "Fix add", "--run-id", "run", ...FLAGS));
  const revise = () => p.smithers("revise", "run", "Write it down", "--key", "1");
  const first = revise();
  await whileRunning(first, () => p.worker.requests.length === 3);
  first.child.kill("SIGKILL");
  await first.done;
  const { json } = await exits(0, revise());
  expect(json.issues[0]).toMatchObject({ feedback: [{ round: 2 }], bestRound: 2 });
});

it("notifies through the gateway, which takes the answer and goes on", async () => {
  const p = await project([...ASKS, { shell: FIX }, "Done."]);
  const told = join(scratch(), "told");
  const server = await gateway(["--notify-command", `echo "$SMITHERS_TEXT" >> ${told}`], { cwd: p.dir });
  const hears = (text) => eventually(() => existsSync(told) && readFileSync(told, "utf8").includes(text));
  await exits(3, p.start(...FLAGS, "--no-wait"));
  await hears(`Which sign? To answer: ${COMMAND}`);
  await server.post("/runs/run/revise", { text: "Plus.", by: "the owner" });
  await hears("has finished");
  const { json } = await exits(0, p.smithers("up", "--resume", "run"));
  expect(json.issues[0].feedback).toMatchObject([{ text: "Plus.", by: "the owner" }]);
});
