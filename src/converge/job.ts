import { fileURLToPath } from "node:url";

/** The workflow file to run, with a plan from `makePlan` as its input and in the plan's repository. */
export const CONVERGE_WORKFLOW = fileURLToPath(new URL("../converge/workflow.js", import.meta.url));

/** A run may have been started by another installed copy. */
export const isConvergeWorkflow = (file = "") => file.endsWith("/dist/converge/workflow.js");
