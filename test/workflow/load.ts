import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { MODULES } from "../support/modules.ts";
import { scratch } from "../support/scratch.ts";

export const DIST = new URL("../../dist/", import.meta.url).href;

// Module hooks work only in a plain Node process, and only on the build.
const SCRIPT = `
  import nodeModule from "node:module";
  const [dist, modules, file] = process.argv.slice(1);
  const { register } = nodeModule;
  let threaded = false;
  nodeModule.register = (...args) => ((threaded = true), register(...args));
  const { loadWorkflow } = await import(dist + "index.js");
  const { render } = await import(modules + "workflow/render.js");
  const { promptText } = await import(modules + "workflow/prompt.js");
  try {
    const { work } = render(await loadWorkflow(file), {}).tasks.get("a");
    const value = work.kind === "agent" ? promptText(work.prompt) : await work.run();
    console.log(JSON.stringify({ value, threaded }));
  } catch ({ code, message, stack }) {
    console.log(JSON.stringify({ code, message, stack }));
  }`;

/** Loads the first of `files` from a folder with an awkward name, and gives the prompt or the result of task "a". */
export async function load(files, { dist = DIST, prepare = (_dir) => {} } = {}) {
  const folder = "my flows #1 é";
  const dir = join(
    scratch(Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]))),
    folder,
  );
  prepare(dir);
  const args = ["--input-type=module", "-e", SCRIPT, dist, MODULES, Object.keys(files)[0]];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: dir });
  return { ...JSON.parse(stdout), stderr, dir };
}

/** A workflow of one task. `head` starts on line 1, and the task is four lines after its end. */
export function workflow(head, children, props = "") {
  return `${head}
import { createSmithers, Task } from "smithers-orchestrator"; import { z } from "zod";
const { Workflow, smithers, outputs } = createSmithers({ a: z.object({ ok: z.boolean() }) });
export default smithers(() => <Workflow name="w">
  <Task id="a" output={outputs.a} ${props}>${children}</Task>
</Workflow>);
`;
}
