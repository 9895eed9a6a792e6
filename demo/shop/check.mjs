import assert from "node:assert/strict";
import { totalCents } from "./total.mjs";

assert.equal(totalCents([19.99, 5]), 2499);
