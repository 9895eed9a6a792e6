// A real Temporal server, and workers that each have a home of their own.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, beforeEach, onTestFinished } from "vitest";
import { Cluster } from "../../../src/runs/temporal/cluster.ts";
import { settingsFor } from "../../../src/runs/temporal/settings.ts";
import { CLI } from "../../support/cli.ts";
import { freePort } from "./ports.ts";
import { folderOf } from "./vendors.mjs";

const BINARY = join(folderOf("temporal"), "bin", "temporal");
const BUNDLES = fileURLToPath(new URL("../../../.cache/bundles", import.meta.url));

export const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trimEnd();

function launch(command, args, options) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const running = { child, said: "", done: once(child, "exit") };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (running.said += text));
  running.stop = (signal = "SIGKILL") => {
    child.kill(signal);
    return running.done;
  };
  running.until = async (holds) => {
    while (!(await holds(running.said))) {
      if (child.exitCode !== null || child.signalCode) throw new Error(`${args[1]} ended too early:\n${running.said}`);
      await sleep(50);
    }
  };
  return running;
}

/** Starts a server for a file's tests. `config` is Temporal's dynamic configuration. */
export function useTemporal(config = {}) {
  const installed = existsSync(BINARY);
  const root = realpathSync(mkdtempSync(join(tmpdir(), "smithers-cluster-")));
  const workers = new Set();
  let server = null;
  const self = {
    installed,
    folder: () => mkdtempSync(join(root, "f-")),
    async startServer(more = {}) {
      const [ip, port] = self.address.split(":");
      const values = Object.entries({ ...config, ...more }).flatMap(([key, value]) => [
        "--dynamic-config-value",
        `${key}=${value}`,
      ]);
      const flags = ["--headless", "--ip", ip, "--port", port, "--db-filename", join(root, "temporal.db"), ...values];
      server = launch(BINARY, ["server", "start-dev", ...flags, "--sqlite-pragma", "synchronous=OFF"], {
        env: { HOME: root },
      });
      await server.until((said) => said.includes("Server:"));
    },
    stopServer: () => server.stop(),
    /** Another way to the server. Once it is `cut`, it drops all that is sent, as a broken network does. */
    async link() {
      const [ip, port] = self.address.split(":");
      const sockets = [];
      let whole = true;
      const relay = createServer((near) => {
        const far = connect(port, ip);
        sockets.push(near, far);
        near.on("data", (bytes) => whole && far.write(bytes)).on("error", () => {});
        far.on("data", (bytes) => whole && near.write(bytes)).on("error", () => {});
      }).listen(0, ip);
      await once(relay, "listening");
      onTestFinished(() => {
        relay.close();
        for (const socket of sockets) socket.destroy();
      });
      return { address: `${ip}:${relay.address().port}`, cut: () => (whole = false) };
    },
    /** The environment of a machine with an empty home. */
    machine(more = {}) {
      const HOME = self.folder();
      mkdirSync(join(HOME, ".smithers"));
      // Bundling takes seconds, and gives the same for all.
      symlinkSync(BUNDLES, join(HOME, ".smithers", "bundles"));
      return { ...process.env, HOME, SMITHERS_HOME: join(HOME, ".smithers"), SMITHERS_TEMPORAL: self.address, ...more };
    },
    /** Resolves once it is reading its queues. */
    async worker(cwd, env = self.machine(), flags = [], cli = CLI) {
      const worker = launch(process.execPath, [cli, "worker", ...flags], { cwd, env });
      worker.env = env;
      workers.add(worker);
      await worker.until((said) => said.includes("Accounts:"));
      worker.name = /^Worker (\S+)/m.exec(worker.said)[1];
      await worker.until(async () =>
        (await self.cluster.workersOn(/queue (\S+)\.$/m.exec(worker.said)[1])).some(({ name }) => name === worker.name),
      );
      return worker;
    },
    async stopWorkers() {
      await Promise.all([...workers].map((worker) => worker.stop()));
      workers.clear();
    },
  };
  beforeAll(async () => {
    if (!installed && process.env.CI) throw new Error(`CI must not pass without a Temporal server at ${BINARY}.`);
    if (!installed) return;
    mkdirSync(BUNDLES, { recursive: true });
    self.address = `127.0.0.1:${await freePort()}`;
    await self.startServer();
    self.cluster = await Cluster.connect(settingsFor(self.address));
  });
  beforeEach(({ skip }) =>
    skip(!installed, "needs temporalio-cli, which `npm run test:live` installs with micromamba"),
  );
  afterAll(async () => {
    await self.stopWorkers();
    await self.cluster?.close();
    await server?.stop();
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });
  return self;
}
