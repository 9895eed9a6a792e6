// A workflow that waits for a person.
import { Approval, approvalDecisionSchema, createSmithers } from "smithers-orchestrator";

const { Workflow, smithers, outputs } = createSmithers({ decision: approvalDecisionSchema });
const request = {
  title: "Publish **tally 2.4.0** to npm?",
  summary: "- Leap days parse\n- Tax is rounded to the nearest cent",
};

export default smithers(() => (
  <Workflow name="Release 2.4.0">
    <Approval id="publish" output={outputs.decision} request={request} />
  </Workflow>
));
