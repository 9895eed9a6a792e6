import { scratch } from "../support/scratch.ts";
import { conformance } from "./conformance.ts";

conformance(() => ({ dir: scratch() }));
