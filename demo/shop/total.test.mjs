import assert from "node:assert/strict";
import { test } from "node:test";
import { totalCents } from "./total.mjs";

test("adds whole dollars", () => assert.equal(totalCents([2, 3]), 500));
test("adds cents", () => assert.equal(totalCents([19.99, 5]), 2499));
