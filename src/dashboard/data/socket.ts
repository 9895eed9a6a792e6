// `fetch` for a stream, over a WebSocket, which is not one of the six connections that all windows have to share.

/** The gateway says something every 15 seconds. A phone that changes its network is never told that a socket is dead. */
const LONGEST_SILENCE_MS = 45_000;
const DONE = 1000;

export type Asking = Omit<RequestInit, "headers"> & { headers?: Record<string, string> };

/** The headers go in the first message. The status comes back in the first, and the body in the rest. */
export function fetchOverSocket(path: string, { headers, signal }: Asking): Promise<Response> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path);
    socket.binaryType = "arraybuffer";
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const body = writable.getWriter();
    let silence = setTimeout(end, LONGEST_SILENCE_MS);

    function end(how?: Event): void {
      clearTimeout(silence);
      signal?.removeEventListener("abort", end);
      socket.onclose = socket.onmessage = null;
      socket.close();
      const lost = new Error("The connection was lost.");
      reject(lost);
      (how instanceof CloseEvent && how.code === DONE ? body.close() : body.abort(lost)).catch(() => {});
    }

    signal?.addEventListener("abort", end);
    socket.onopen = () => socket.send(JSON.stringify(headers));
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(end, LONGEST_SILENCE_MS);
      if (typeof data === "string") resolve(new Response(readable, JSON.parse(data)));
      else body.write(new Uint8Array(data)).catch(() => end());
    };
  });
}
