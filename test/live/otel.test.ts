// A real OTLP receiver, and a real Temporal server.
import { existsSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterEach, expect, it } from "vitest";
import { eventually } from "../support/cli.ts";
import { collector } from "../support/collector.ts";
import { needs, needsTools } from "../support/needs.ts";
import { exits, killWhen, project } from "../support/project.ts";
import { terminal } from "../support/terminal.ts";
import { useTemporal } from "./support/temporal.ts";
import { folderOf } from "./support/vendors.mjs";

const OTEL_TUI = join(folderOf("otel-tui"), "bin/otel-tui");
const temporal = useTemporal();
afterEach(temporal.stopWorkers);

it("otel-tui shows a run's trace across a crash, and its metrics", async () => {
  needs("tools", () => !existsSync(OTEL_TUI) && "otel-tui is not installed");
  needsTools("tmux");
  const p = project('<Do id="before" /><Do id="after" />');
  const term = await terminal(p.dir, { columns: 220, rows: 50 });
  // The live tests have a loopback of their own.
  term.enter(`${OTEL_TUI} --host 127.0.0.1 --http 24318 --grpc 24317 --disable-internal-metrics`);
  await eventually(
    () =>
      new Promise((done) =>
        connect(24318, "127.0.0.1", () => done(true))
          .on("error", () => done(false))
          .unref(),
      ),
  );
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:24318" };
  p.hold("after");
  await killWhen(p.start(["up", "flow.tsx", "--run-id", "run"], { env }), () => p.calls("after").length > 0);
  p.release("after");
  await exits(0, p.start(["up", "--resume", "run"], { env }));

  await term.sees(/smithers.*invoke_workflow sample/);
  term.keys("Enter");
  const timeline = await term.sees(/task after/);
  expect(timeline).toContain("task before");
  expect(timeline.match(/invoke_agent custom/g).length).toBeGreaterThanOrEqual(3);
  term.keys("Escape");
  await term.sees(/Received At/);
  term.keys("Tab");
  await term.sees(/gen_ai\.client\.token\.usage/);
});

it("a run on Temporal is one trace, with each span once", async () => {
  const otel = await collector();
  const p = project('<Do id="a" /><Task id="b" output={outputs.step}>{(_, run) => work(run)}</Task>');
  await temporal.worker(p.dir, temporal.machine(otel.env));
  await exits(0, p.start(["up", "flow.tsx", "--temporal", temporal.address], { env: temporal.machine() }));
  await eventually(() => otel.named("invoke_workflow sample").length > 0);
  expect(otel.paths().map((path) => path.replace("invoke_workflow sample", "run"))).toEqual([
    "run",
    "run > task a",
    "run > task a > invoke_agent custom",
    "run > task a > invoke_agent custom > chat main-1",
    "run > task b",
    "run > task b > attempt",
  ]);
});
