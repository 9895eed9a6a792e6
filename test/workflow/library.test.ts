import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { scratch } from "../support/scratch.ts";
import { workflow } from "./load.ts";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Runs main.mjs in plain Node, against the build. Its `zod` is therefore not the copy that the build bundles. */
async function program(files) {
  const cwd = scratch(files);
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(path("../.."), join(cwd, "node_modules/smithers-orchestrator"));
  symlinkSync(path("../../node_modules/zod"), join(cwd, "node_modules/zod"));
  return JSON.parse((await promisify(execFile)(process.execPath, ["main.mjs"], { cwd })).stdout);
}

it.each([
  ["by itself", "const ok = true;"],
  ["that imports another", 'import { ok } from "./other.ts";'],
])("a program loads and runs a workflow file %s", async (_, head) => {
  const result = await program({
    "flow.tsx": workflow(head, "{{ ok }}"),
    "other.ts": "export const ok: boolean = true;",
    "main.mjs": `import { loadWorkflow, runWorkflow } from "smithers-orchestrator";
      console.log(JSON.stringify(await runWorkflow(await loadWorkflow("flow.tsx"))));`,
  });
  expect(result.status).toBe("finished");
});

it.each([
  ["zod", 'z.object({ size: z.string().meta({ description: "A word" }).transform((word) => word.length) })'],
  [
    "zod/mini",
    'z.object({ size: z.pipe(z.string().check(z.describe("A word")), z.transform((word) => word.length)) })',
  ],
])("a schema from the program's own %s keeps its descriptions and transforms", async (zod, schema) => {
  const { output, prompts } = await program({
    "main.mjs": `import { createSmithers, runWorkflow, Task } from "smithers-orchestrator";
      import { scriptedAgent } from "smithers-orchestrator/testing";
      import * as z from "${zod}";
      const { smithers, outputs } = createSmithers({ output: ${schema} });
      const agent = scriptedAgent([{ size: 1 }, { size: "four" }]);
      const { output } = await runWorkflow(smithers(() => Task({ id: "a", output: outputs.output, agent, children: "Go." })));
      console.log(JSON.stringify({ output, prompts: agent.calls.map(({ prompt }) => prompt) }));`,
  });
  expect(output).toEqual({ size: 4 });
  expect(prompts[0]).toContain('"description":"A word"');
  expect(prompts[1]).toContain("expected string, received number");
});

it("descriptions survive a copy of zod that shares no registry with ours, as 4.1.12 does not", async () => {
  const prompt = await program({
    "main.mjs": `import { createSmithers, runWorkflow, Task } from "smithers-orchestrator";
      import { scriptedAgent } from "smithers-orchestrator/testing";
      delete globalThis.__zod_globalRegistry;
      const { z } = await import("zod");
      const { smithers, outputs } = createSmithers({ output: z.object({ word: z.string().describe("A word") }) });
      const agent = scriptedAgent({ word: "four" });
      await runWorkflow(smithers(() => Task({ id: "a", output: outputs.output, agent, children: "Go." })));
      console.log(JSON.stringify(agent.calls[0].prompt));`,
  });
  expect(prompt).toContain('"description":"A word"');
});
