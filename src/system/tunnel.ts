// Reaches an HTTPS endpoint as a process with a given environment would: through its proxy, trusting its authorities.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import type { Duplex } from "node:stream";
import { connect, rootCertificates } from "node:tls";
import type { Environment } from "./child-process.ts";
import { SmithersError } from "./errors.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
/** A connection that idles for longer is dropped, before a router on the way forgets it. */
const POOL = { keepAlive: true, timeout: 30_000 };

export function agentFor(endpoint: URL, env: Environment): http.Agent {
  if (endpoint.protocol !== "https:") return new http.Agent(POOL);
  const files = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE].flatMap((path) => (path && existsSync(path) ? path : []));
  const ca = files.length > 0 ? [...rootCertificates, ...files.map((path) => readFileSync(path))] : undefined;
  const proxy = proxyFor(endpoint, env);
  const agent = new https.Agent({ ...POOL, ca });
  if (!proxy) return agent;
  return Object.assign(agent, {
    createConnection(options: https.AgentOptions, done: (error: unknown, socket?: Duplex) => void) {
      tunnel(proxy, `${endpoint.hostname}:${endpoint.port || 443}`, ca)
        .then((socket) => connect({ ...options, socket }))
        .then((socket) => done(null, socket), done);
    },
  });
}

function proxyFor({ hostname, port }: URL, env: Environment): URL | undefined {
  const address = env.https_proxy || env.HTTPS_PROXY;
  const exempt = (env.no_proxy ?? env.NO_PROXY ?? "").toLowerCase().split(/[\s,]+/);
  const names = [`.${hostname}`, `.${hostname}:${port || 443}`];
  const isExempt = (rule: string) => rule === "*" || names.some((name) => name.endsWith(rule.replace(/^\*?\.?/, ".")));
  if (!address || LOOPBACK.test(hostname) || exempt.some(isExempt)) return undefined;
  const url = address.includes("://") ? address : `http://${address}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return new URL(url);
  const fix = "Correct it, or add the model's host to NO_PROXY.";
  throw new SmithersError("AGENT_CONFIG_INVALID", `HTTPS_PROXY is not an http:// or https:// address. ${fix}`);
}

async function tunnel(proxy: URL, target: string, ca: https.AgentOptions["ca"]): Promise<Duplex> {
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: target, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const { request } = proxy.protocol === "https:" ? https : http;
  // Or the proxy's certificate would be checked against the name in `host`.
  const servername = /[a-z]$/i.test(proxy.hostname) ? proxy.hostname : "";
  const asking = request(proxy.origin, { method: "CONNECT", path: target, headers, ca, servername, timeout: 30_000 });
  asking.on("timeout", () => asking.destroy(new Error(`the proxy ${proxy.host} does not answer`)));
  const [{ statusCode }, socket] = await once(asking.end(), "connect");
  if (statusCode === 200) return socket.setTimeout(0);
  socket.destroy();
  throw new Error(`the proxy ${proxy.host} answered ${statusCode}`);
}
