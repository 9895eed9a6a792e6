// Sends finished spans and measurements to a collector, with the official SDK. One exporter serves the whole process.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, TraceFlags, trace } from "@opentelemetry/api";
import { OTLPMetricExporter as JsonMetrics } from "@opentelemetry/exporter-metrics-otlp-http";
import { OTLPMetricExporter as ProtobufMetrics } from "@opentelemetry/exporter-metrics-otlp-proto";
import { OTLPTraceExporter as JsonSpans } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufSpans } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import {
  AlwaysOnSampler,
  BasicTracerProvider,
  BatchSpanProcessor,
  type SpanExporter,
} from "@opentelemetry/sdk-trace-base";
import { setupError } from "../system/errors.ts";
import { addSettings, hide } from "../system/secrets.ts";
import { agentFor } from "../system/tunnel.ts";
import { isExported, otlpSetting, type Signal } from "./load.ts";

export type Attributes = Record<string, string | number | boolean | undefined>;

export interface Span {
  traceId: string;
  id: string;
  parentId?: string;
  name: string;
  isCall?: boolean;
  startedAt: number;
  endedAt: number;
  attributes: Attributes;
  /** A word for what went wrong, and the text if that may be sent. */
  error?: { type: string; message?: string };
}

const SEND_EVERY_MS = 500;
const MOST_QUEUED = 16_384;
const REQUEST_TIMEOUT_MS = 2_000;
/** The longest that the end of a run waits for a collector. */
const FLUSH_MS = 1_000;

const METRICS = {
  "gen_ai.client.token.usage": { kind: "histogram", unit: "{token}", description: "The tokens of an attempt" },
  "smithers.cost": { kind: "counter", unit: "{USD}", description: "What agents have reported to cost" },
  "smithers.quota.wait": { kind: "histogram", unit: "s", description: "How long a task waited for quota" },
  "smithers.attempts": { kind: "counter", unit: "{attempt}", description: "Attempts that have ended" },
  "smithers.tasks": { kind: "counter", unit: "{task}", description: "Tasks that have ended" },
  "smithers.runs": { kind: "counter", unit: "{run}", description: "Runs that have ended" },
} as const;
export type Metric = keyof typeof METRICS;

/** By fours, as the GenAI conventions advise for tokens. In seconds, that covers a wait of weeks. */
const BUCKETS = { explicitBucketBoundaries: Array.from({ length: 14 }, (_, power) => 4 ** power) };

export class Exporter {
  /** By trace: hears the end of the latest span that the collector has taken. */
  readonly onSent = new Map<string, (endedAt: number) => void>();
  readonly #tracing: BasicTracerProvider;
  readonly #metering: MeterProvider;
  readonly #instruments = new Map<string, (value: number, attributes: Attributes) => void>();
  /** Ids are derived from a run's records, and the SDK asks for them as a span starts. */
  #next = { traceId: "", id: "" };
  #isFailing = false;

  /** Throws if the variables ask for what cannot be done. */
  constructor() {
    const own = resourceFromAttributes({ "service.name": "smithers", "service.instance.id": randomUUID() });
    const resource = defaultResource()
      .merge(own)
      .merge(detectResources({ detectors: [envDetector] }));
    const spans = transport("traces", ProtobufSpans, JsonSpans);
    const batches = { scheduledDelayMillis: SEND_EVERY_MS, maxQueueSize: MOST_QUEUED };
    this.#tracing = new BasicTracerProvider({
      resource,
      sampler: new AlwaysOnSampler(),
      idGenerator: { generateTraceId: () => this.#next.traceId, generateSpanId: () => this.#next.id },
      spanProcessors: spans ? [new BatchSpanProcessor(this.#observed(spans), batches)] : [],
    });
    const exporter = transport("metrics", ProtobufMetrics, JsonMetrics);
    const readers = exporter ? [new PeriodicExportingMetricReader({ exporter })] : [];
    this.#metering = new MeterProvider({ resource, readers });
    const meter = this.#metering.getMeter("smithers");
    for (const [name, { kind, ...options }] of Object.entries(METRICS)) {
      const made =
        kind === "counter"
          ? meter.createCounter(name, options)
          : meter.createHistogram(name, { ...options, advice: BUCKETS });
      this.#instruments.set(name, "add" in made ? made.add.bind(made) : made.record.bind(made));
    }
  }

  send(given: Span): void {
    const { traceId, id, parentId, isCall, startedAt, endedAt } = given;
    const { name, attributes, error } = hide(given, "all");
    const parent = parentId && { traceId, spanId: parentId, traceFlags: TraceFlags.SAMPLED };
    this.#next = { traceId, id };
    const options = {
      kind: isCall ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(startedAt),
      attributes: { ...attributes, "error.type": error?.type },
    };
    const context = parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    const span = this.#tracing.getTracer("smithers").startSpan(name, options, context);
    if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
    span.end(new Date(Math.max(startedAt, endedAt)));
  }

  measure(metric: Metric, value: number | undefined, attributes: Attributes): void {
    const known = Object.entries(hide(attributes, "all")).filter(([, each]) => each !== undefined);
    if (value !== undefined) this.#instruments.get(metric)?.(value, Object.fromEntries(known));
  }

  /** Never throws, and does not wait for a collector that is known to be down. */
  async flush(): Promise<void> {
    const done = Promise.allSettled([this.#tracing.forceFlush(), this.#metering.forceFlush()]);
    const early = new AbortController();
    const late = sleep(this.#isFailing ? 0 : FLUSH_MS, undefined, { signal: early.signal }).catch(() => {});
    await Promise.race([done, late]);
    early.abort();
  }

  #observed(exporter: SpanExporter): SpanExporter {
    return {
      export: (spans, done) =>
        exporter.export(spans, (result) => {
          this.#isFailing = result.error !== undefined;
          const latest = new Map<string, number>();
          for (const span of this.#isFailing ? [] : spans) {
            const { traceId } = span.spanContext();
            const endedAt = Math.round(span.endTime[0] * 1e3 + span.endTime[1] / 1e6);
            latest.set(traceId, Math.max(endedAt, latest.get(traceId) ?? 0));
          }
          for (const [traceId, endedAt] of latest) this.onSent.get(traceId)?.(endedAt);
          done(result);
        }),
      forceFlush: async () => exporter.forceFlush?.(),
      shutdown: () => exporter.shutdown(),
    };
  }
}

type Transport<T> = new (options: { timeoutMillis?: number; httpAgentOptions?(): ReturnType<typeof agentFor> }) => T;

/** The SDK reads the endpoint, the headers and the compression from the standard variables itself. */
function transport<A, B>(signal: Signal, Protobuf: Transport<A>, Json: Transport<B>): A | B | undefined {
  if (!isExported(signal)) return undefined;
  const endpoint = URL.parse(otlpSetting(signal, "ENDPOINT") ?? "");
  if (!endpoint || !/^https?:$/.test(endpoint.protocol)) {
    throw setupError("Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL, such as http://localhost:4318.");
  }
  const protocol = otlpSetting(signal, "PROTOCOL")?.toLowerCase() || "http/protobuf";
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    const fix = "Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and give the collector's HTTP port, usually 4318.";
    throw setupError(`Smithers does not speak ${protocol}. ${fix}`);
  }
  addSettings(Object.fromEntries(new URLSearchParams(otlpSetting(signal, "HEADERS")?.replaceAll(",", "&"))));
  const hasOwnTls = ["CERTIFICATE", "CLIENT_CERTIFICATE"].some((name) => otlpSetting(signal, name));
  const options = {
    timeoutMillis: otlpSetting(signal, "TIMEOUT") ? undefined : REQUEST_TIMEOUT_MS,
    httpAgentOptions: hasOwnTls ? undefined : () => agentFor(endpoint, process.env),
  };
  return protocol === "http/json" ? new Json(options) : new Protobuf(options);
}
