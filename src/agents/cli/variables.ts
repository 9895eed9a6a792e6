// What a variable is to the harnesses. Every vendor's count, since an agent may start another vendor's CLI.
import { AHEAD_OF_ADDRESS, CLOUD_KEY, PROVIDER_VARIABLES } from "../providers/variables.ts";
import { forEveryHarness } from "./declared.ts";
import type { VendorVariables } from "./descriptor.ts";

const COMMON: VendorVariables = {
  ofParent: /^SMITHERS_(RUN_ID|NODE_ID|ITERATION|ATTEMPT|CRASH_AT)$/,
  settings: /^(MCP|OTEL)_|^(DISABLE_TELEMETRY|DO_NOT_TRACK|GH_HOST)$/,
};

const vendors = [COMMON, PROVIDER_VARIABLES];
const keyVariables = new Set<string | undefined>();
let signs: ReturnType<typeof signsOfVendors>;

function signsOfVendors() {
  const prefix = vendors.flatMap(({ prefixes = [] }) => prefixes).join("|");
  return {
    vendor: new RegExp(`^(${prefix})_`),
    key: new RegExp(`^(${prefix})_(\\w+_)?(KEY|TOKEN)(_FILE_DESCRIPTOR)?$`),
    address: new RegExp(`^(?:${AHEAD_OF_ADDRESS})?(${prefix})_(BASE_URL|API_BASE|(API_)?(URL|ENDPOINT))$`),
  };
}

signs = signsOfVendors();
forEveryHarness(({ variables, keyVariable }) => {
  keyVariables.add(keyVariable);
  if (!variables || vendors.includes(variables)) return;
  vendors.push(variables);
  signs = signsOfVendors();
});

const isAmong = (kind: Exclude<keyof VendorVariables, "prefixes" | "dependent">, name: string) =>
  vendors.some((vendor) => vendor[kind]?.test(name));

export function isCredential(name: string): boolean {
  return (signs.key.test(name) && !isAmong("notCredentials", name)) || isAmong("credentials", name);
}

export const isSwitch = (name: string) => isAmong("switches", name);

/** The prefix of the vendor whose server a variable names, if it names one. */
export const vendorOfAddress = (name: string) => signs.address.exec(name)?.[1];

const ownTokens = new Set<string>();

/** From now on no harness of this process inherits these, whatever its permissions or its settings say. */
export function withholdFromAgents(names: readonly string[]): void {
  for (const name of names) ownTokens.add(name);
}

/** Whether no harness inherits it. */
export function isWithheld(name: string): boolean {
  return (
    ownTokens.has(name) || keyVariables.has(name) || isCredential(name) || isSwitch(name) || isAmong("ofParent", name)
  );
}

/** Whether it may sign in to a model. It errs on the side of yes. */
export function mayBeModelKey(given: string): boolean {
  const name = given.toUpperCase();
  return keyVariables.has(name) || signs.key.test(name) || isCredential(name) || CLOUD_KEY.test(name);
}

/** Whether it is addressed to harnesses, and not to a project. */
export function isVendorVariable(name: string): boolean {
  return signs.vendor.test(name) || isAmong("settings", name);
}

/** Whether it means nothing without one of the `removed` addresses and switches. */
export function dependsOn(name: string, removed: readonly string[]): boolean {
  return vendors.some(({ dependent }) => dependent?.names.test(name) && removed.some((one) => dependent.of.test(one)));
}
