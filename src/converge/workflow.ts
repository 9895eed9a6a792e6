// The file that a run of `smithers converge` names, so that any command can resume it.
import { convergeWorkflow } from "./definition.ts";

export default convergeWorkflow();
