/** Calls a forge as the bot, with no client in between: `{ status, headers, json, text }`. `root` is put before a path. */
export const apiOf =
  (forge, root) =>
  async (route, body, headers = {}) => {
    const [, method = "GET", path] = /^(?:([A-Z]+) )?(.*)/.exec(route);
    const response = await fetch(forge.url + (path.startsWith("/api/") ? path : root + path), {
      method,
      redirect: "manual",
      headers: { authorization: `Bearer ${forge.token}`, "content-type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    const json = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
    return { status: response.status, headers: Object.fromEntries(response.headers), json, text };
  };
