// An OTLP receiver that takes JSON, and keeps what it is sent.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const plain = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** `answer` may take over a request. */
export async function collector(answer = () => false) {
  const self = { spans: [], metrics: new Map(), text: "", headers: [] };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body || answer(response)) return;
    self.text += JSON.stringify(body);
    self.headers.push(request.headers);
    for (const span of (body.resourceSpans ?? []).flatMap(({ scopeSpans }) => scopeSpans[0].spans)) {
      self.spans.push({ ...span, attributes: plain(span.attributes) });
    }
    for (const { name, sum, histogram } of body.resourceMetrics?.[0].scopeMetrics[0]?.metrics ?? []) {
      const points = (sum ?? histogram).dataPoints;
      self.metrics.set(
        name,
        points.map((point) => ({ ...plain(point.attributes), value: point.asDouble ?? point.sum })),
      );
    }
    response.setHeader("content-type", "application/json").end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const pathOf = ({ name, parentSpanId }) => {
    if (!parentSpanId) return name;
    const parent = self.spans.find(({ spanId }) => spanId === parentSpanId);
    return `${parent ? pathOf(parent) : "(missing)"} > ${name}`;
  };
  return Object.assign(self, {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    },
    /** Each span with those above it, in the order of the alphabet. */
    paths: () => self.spans.map(pathOf).sort(),
    named: (name) => self.spans.filter((span) => span.name === name),
  });
}
