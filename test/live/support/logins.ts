// The files of a made-up subscription, by their place in each harness's config directory.
const inAYear = () => Date.now() + 365 * 86_400_000;

export function claudeLogin(token, expiresAt = inAYear()) {
  const login = { accessToken: token, refreshToken: "made-up", expiresAt, subscriptionType: "max" };
  const claudeAiOauth = { ...login, scopes: ["user:inference", "user:profile"] };
  return { ".credentials.json": JSON.stringify({ claudeAiOauth }) };
}

export function codexLogin(token) {
  const account = { chatgpt_plan_type: "plus", chatgpt_account_id: "made-up", chatgpt_user_id: "made-up" };
  const claims = {
    email: "test@example.com",
    exp: Math.floor(inAYear() / 1000),
    "https://api.openai.com/auth": account,
  };
  const parts = [{ alg: "none" }, claims, "unsigned"];
  const id_token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const tokens = { id_token, access_token: token, refresh_token: "made-up", account_id: "made-up" };
  return { "auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }) };
}

/** Sends Codex's calls around the work to the scripted server, or switches them off: offline, each takes seconds. */
export function codexSettings(url) {
  const settings = [`openai_base_url = "${url}/v1"`, `chatgpt_base_url = "${url}/backend-api/"`];
  const off = ["analytics.enabled", "features.plugins", "features.apps"].map((name) => `${name} = false`);
  return { "config.toml": `${[...settings, ...off].join("\n")}\n` };
}

/** Gemini checks a saved login with Google, so offline the token has to be given this way. */
export function geminiLogin(token) {
  return { ".gemini/.env": `GOOGLE_GENAI_USE_GCA=true\nGOOGLE_CLOUD_ACCESS_TOKEN=${token}\n` };
}
