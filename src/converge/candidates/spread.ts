// Which workers each candidate gets. Different vendors go wrong in different ways, so their changes are the best choice.
import type { AgentLike } from "../../agents/contract.ts";
import { vendorOf } from "../../agents/models/names.ts";

/** For each candidate, places in the chain. Workers that are left over are shared out, to take over from the first. */
export function spread(workers: readonly Pick<AgentLike, "engine" | "model">[], count: number): number[][] {
  const vendors = workers.map((worker, place) => vendorOf(worker) ?? place);
  const turnOf = (place: number) => vendors.slice(0, place).filter((vendor) => vendor === vendors[place]).length;
  const order = [...workers.keys()].sort((a, b) => turnOf(a) - turnOf(b));
  const lanes = Math.min(count, order.length);
  return Array.from({ length: count }, (_, candidate) => order.filter((_, at) => at % lanes === candidate % lanes));
}
