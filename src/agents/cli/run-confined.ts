// The steps from a request to a harness that runs in the sandbox, in their order.
import { openSandbox, type Sandbox } from "../../sandbox/sandbox.ts";
import { SmithersError } from "../../system/errors.ts";
import type { CliRequest, Harness } from "./adapter.ts";
import { withAllowList } from "./allow-list.ts";
import { type Confinement, confinesItself, policyFor, withBroker, withoutOwnSandbox } from "./confinement.ts";
import type { Footprint } from "./footprint.ts";
import { blameHosts, networkPolicy } from "./network.ts";
import type { CliAgentOptions } from "./options.ts";
import { atCheckout, sealProblem, settingsOf } from "./sealing.ts";
import { privateTranscripts } from "./transcripts.ts";

interface ConfinedAgent {
  options: CliAgentOptions;
  harness: Harness;
  footprint(request: CliRequest): Footprint;
  privateFolder(): string;
}

export function runConfined<T>(
  request: CliRequest,
  confinement: Confinement,
  agent: ConfinedAgent,
  run: (request: CliRequest, confine?: (binary: string) => Promise<Sandbox>) => Promise<T>,
): Promise<T> {
  const { options, harness } = agent;
  if (!confinement.isEnforced) {
    const footprint = agent.footprint(request);
    const allowed = withAllowList(request, confinement, settingsOf(request, footprint), options, harness);
    return confinesItself(allowed, harness) ? withBroker(allowed, footprint.endpoint, harness, run) : run(allowed);
  }
  const problem = confinement.seal && sealProblem(request, confinement.seal);
  if (problem) request.onEvent?.({ type: "notice", text: `${harness.engine} is not sealed, because ${problem}.` });
  const seal = problem ? undefined : confinement.seal;

  const placed = { ...(seal ? atCheckout(request, seal) : request), isSandboxed: true };
  const footprint = agent.footprint(placed);
  const settings = settingsOf(placed, footprint);
  const inside = withAllowList(withoutOwnSandbox(placed, options, harness), confinement, settings, options, harness);
  const hosts = confinement.demanded?.hosts;
  return withBroker(inside, footprint.endpoint, harness, async (brokered) => {
    const route = { footprint, settings, isBrokered: brokered !== inside, hosts };
    const network = (seal || hosts) && networkPolicy(brokered, route, options, harness);
    let sandbox: Sandbox | undefined;
    const confine = async (binary: string) => {
      sandbox = await openSandbox({
        ...policyFor(brokered, confinement, footprint, options, { binary, folder: agent.privateFolder() }),
        ...(seal && { workspace: brokered.rootDir ?? ".", seal }),
        copies: privateTranscripts(brokered, harness),
        ...network,
      });
      return sandbox;
    };
    const tellRefusals = () => {
      const refusals = sandbox?.takeRefusals() ?? [];
      for (const text of refusals) request.onEvent?.({ type: "notice", text });
      return refusals;
    };
    try {
      return await run(brokered, confine);
    } catch (error) {
      if (sandbox?.interruption) throw new SmithersError("MACHINE_FAULT", sandbox.interruption);
      throw blameHosts(error, tellRefusals(), brokered, route);
    } finally {
      tellRefusals();
    }
  });
}
