import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { settingsFor } from "../../../src/runs/temporal/settings.ts";
import { freePort } from "../../live/support/ports.ts";
import { smithers } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

it("reads the variables of Temporal's own command line", () => {
  const dir = scratch({ cert: "CERT", key: "KEY" });
  expect(settingsFor("localhost:7233", {})).toEqual({ address: "localhost:7233", namespace: "default", tls: false });
  const cloud = { TEMPORAL_NAMESPACE: "team", TEMPORAL_API_KEY: "made-up" };
  expect(settingsFor("[::1]:7233", cloud)).toMatchObject({ namespace: "team", apiKey: "made-up", tls: {} });
  expect(settingsFor("localhost:7233", { ...cloud, TEMPORAL_TLS: "false" }).tls).toBe(false);
  const cert = { TEMPORAL_TLS_CLIENT_CERT_PATH: join(dir, "cert") };
  expect(settingsFor("localhost:7233", { ...cert, TEMPORAL_TLS_CLIENT_KEY_DATA: "KEY" }).tls.clientCertPair).toEqual({
    crt: Buffer.from("CERT"),
    key: Buffer.from("KEY"),
  });
  expect(() => settingsFor("localhost:7233", cert)).toThrow(/needs its key/);
  expect(() => settingsFor("localhost:7233", { TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(dir, "none") })).toThrow(
    /Cannot read/,
  );
});

it.each(["", "localhost", "localhost:0", "localhost:70000", "https://me:secret@localhost:7233"])(
  "refuses the address %j",
  (address) => {
    expect(() => settingsFor(address, {})).toThrow(
      /^--temporal and SMITHERS_TEMPORAL take HOST:PORT, such as localhost:7233\.$/,
    );
  },
);

it("says what to check when no server listens, and keeps the key to itself", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const env = { SMITHERS_TEMPORAL: address, TEMPORAL_API_KEY: "made-up-key-0123" };
  const { code, json, stderr } = await smithers(["ps", "--json"], { env });
  expect([code, json.error.code]).toEqual([1, "TEMPORAL_UNAVAILABLE"]);
  expect(stderr).toContain(`Temporal at ${address}`);
  expect(stderr).not.toContain("made-up-key");
});

it("without Temporal's packages, local commands work and the flag says what to install", async () => {
  const dir = scratch();
  for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  mkdirSync(join(dir, "node_modules"));
  for (const name of readdirSync(join(ROOT, "node_modules")).filter((each) => each !== "@temporalio")) {
    symlinkSync(join(ROOT, "node_modules", name), join(dir, "node_modules", name));
  }
  const run = (...args) =>
    spawnSync(process.execPath, [join(dir, "dist/cli/main.js"), ...args], { cwd: dir, encoding: "utf8" });
  expect(run("ps").status).toBe(0);
  for (const command of ["ps", "worker"]) {
    const { status, stderr } = run(command, "--temporal", `127.0.0.1:${await freePort()}`);
    expect([status, stderr]).toEqual([
      1,
      expect.stringContaining("npm install @temporalio/activity @temporalio/client"),
    ]);
  }
});
