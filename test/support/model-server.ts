import { expect, onTestFinished } from "vitest";
import { startModelServer } from "../../src/testing/index.ts";

/** A scripted model that closes when the current test ends, and fails the test if it rejected a request. */
export async function modelServer(script) {
  const server = await startModelServer(script);
  onTestFinished(async () => {
    await server.close();
    expect(server.violations).toEqual([]);
  });
  return server;
}
