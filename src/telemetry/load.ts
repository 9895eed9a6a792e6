// Nothing of OpenTelemetry is loaded unless an endpoint is set.
import type { RunTracer, TracedRun } from "./run-tracer.ts";

export type Signal = "traces" | "metrics";

/** A standard variable, which may be given for one signal or for all. */
export function otlpSetting(signal: Signal, name: string): string | undefined {
  const { env } = process;
  return env[`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${name}`]?.trim() || env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();
}

export function isExported(signal: Signal): boolean {
  const says = (name: string, value: string) => process.env[name]?.trim().toLowerCase() === value;
  const isOff = says("OTEL_SDK_DISABLED", "true") || says(`OTEL_${signal.toUpperCase()}_EXPORTER`, "none");
  return !isOff && !!otlpSetting(signal, "ENDPOINT");
}

/** `notify` hears why there is none, if one was asked for. */
export async function tracerFor(run: TracedRun, notify: (text: string) => void): Promise<RunTracer | undefined> {
  if (!isExported("traces") && !isExported("metrics")) return undefined;
  const { openTracer } = await import("./run-tracer.ts");
  return openTracer(run, notify);
}
