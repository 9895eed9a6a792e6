// What a person has decided about an issue: to merge it, to propose it, or to give it up. An order is a message on the
// topic that also takes feedback, so it is always known which of the two came first.
import type { Message } from "../records/messages.ts";
import type { Plan } from "./plan/schema.ts";

/** The change that the person saw. The order is void for any other. */
export interface Pinned {
  round: number;
  commit: string;
}

export type Order =
  | ({ order: "merge" } & Pinned)
  | ({ order: "pull"; pulls: NonNullable<Plan["pulls"]> } & Pinned)
  /** The forge has merged its pull request, so there is nothing left to do. */
  | ({ order: "merged"; into: string } & Pinned)
  | { order: "close"; note?: string }
  | { order: "reopen" };

export type GivenOrder = Order &
  Pick<Message, "by" | "at"> & {
    /** How many messages that are no orders came before it. */
    after: number;
  };

/** Only the operations write a value with this field to an issue's topic, so it is typed here and not validated. */
export const isOrder = (value: unknown): value is Order => typeof value === "object" && !!value && "order" in value;

export function ordersIn(messages: readonly Message[]): GivenOrder[] {
  const orders: GivenOrder[] = [];
  for (const [index, { value, by, at }] of messages.entries()) {
    if (isOrder(value)) orders.push({ ...value, by, at, after: index - orders.length });
  }
  return orders;
}

export interface Closed extends Pick<Message, "by" | "at"> {
  note?: string;
}

/** An issue is closed until the next word about it, whatever that is. */
export function closedBy(last: Message | undefined): Closed | undefined {
  if (!last || !isOrder(last.value) || last.value.order !== "close") return undefined;
  return { by: last.by, at: last.at, note: last.value.note };
}

/** Where a round's change goes once it is proven, if anywhere. */
export interface Route {
  /** The local branch that it lands on. */
  into?: string;
  pulls?: Plan["pulls"];
  /** Set if that is so at a person's word. */
  order?: GivenOrder;
}

/** The branch that a person's merge lands on. A run with `--pr` has none, and nor has one that began on no branch. */
export const targetOf = (plan: Plan) => (plan.pulls ? undefined : (plan.mergeInto ?? plan.startedOn));

/** `pulls` is that of the round before: once an issue has a pull request, its later rounds go there too. */
export function routeOf(plan: Plan, pulls: Plan["pulls"], orders: readonly GivenOrder[]): Route {
  const order = orders.at(-1);
  if (order?.order === "merge") return { into: targetOf(plan), order };
  const wanted = orders.findLast((each) => each.order === "pull")?.pulls ?? pulls;
  return { into: wanted ? undefined : plan.mergeInto, pulls: wanted, order };
}
