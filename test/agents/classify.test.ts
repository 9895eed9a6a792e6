import { describe, expect, test } from "vitest";
import { classifyFailure } from "../../src/agents/classify.ts";
import cases from "../fixtures/provider-errors.json" with { type: "json" };

describe("real provider errors", () => {
  test.each(cases)("$id is $kind", ({ message, now, timeZone, kind, resetAt }) => {
    const read = classifyFailure(message, { now: new Date(now), timeZone });
    expect({ kind: read.kind, resetAt: read.resetAt?.toISOString() ?? null }).toEqual({ kind, resetAt });
  });
});
