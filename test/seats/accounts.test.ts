import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { accountsPath, readAccounts } from "../../src/seats/accounts.ts";
import { addAccount, removeAccount, viewsOf } from "../../src/seats/manage-accounts.ts";
import { scratch } from "../support/scratch.ts";
import { inProcess, KEY, saveAccounts, setEnv } from "./support.ts";

const saved = () => readFileSync(accountsPath(), "utf8");
const modeOf = (path) => statSync(path).mode & 0o777;
const labels = () => readAccounts().map(({ label }) => label);
const ADD = `const { addAccount } = await dist("seats/manage-accounts");
  for (const label of args) await addAccount({ provider: "codex", label });`;

describe("accounts.json", () => {
  test("has the format of 0.32, and only its owner can read it", async () => {
    await addAccount({ provider: "claude-code", label: "claude-work" });
    await addAccount({ provider: "openai-api", label: "key", apiKey: KEY, model: "gpt-5.4-mini" });
    const configDir = join(process.env.SMITHERS_HOME, "accounts", "claude-work");
    const addedAt = expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    expect(JSON.parse(saved())).toEqual({
      version: 1,
      accounts: [
        { label: "claude-work", provider: "claude-code", configDir, addedAt },
        { label: "key", provider: "openai-api", apiKey: KEY, model: "gpt-5.4-mini", addedAt },
      ],
    });
    expect([accountsPath(), configDir, process.env.SMITHERS_HOME].map(modeOf)).toEqual([0o600, 0o700, 0o700]);
  });

  test("becomes private at the next change, and keeps what another version wrote", async () => {
    const foreign = { label: "next", provider: "future", region: "eu" };
    saveAccounts(JSON.stringify({ version: 1, theme: "dark", accounts: [foreign] }));
    await addAccount({ provider: "codex", label: "a" });
    await removeAccount("a");
    expect(JSON.parse(saved())).toEqual({ version: 1, theme: "dark", accounts: [foreign] });
    expect(modeOf(accountsPath())).toBe(0o600);
  });

  test("loses nothing when two processes write at once", async () => {
    const batches = ["a", "b"].map((writer) => Array.from({ length: 25 }, (_, n) => writer + n));
    await Promise.all(batches.map((args) => inProcess(ADD, { args })));
    expect(labels().sort()).toEqual(batches.flat().sort());
  });

  test("is whole after a writer is killed, and the next writer clears up", async () => {
    await addAccount({ provider: "openai-api", label: "first", apiKey: KEY });
    const before = saved();
    const killed = inProcess(ADD, { args: ["lost"], env: { SMITHERS_CRASH_AT: "before:file-replaced" } });
    await expect(killed).rejects.toMatchObject({ signal: "SIGKILL" });
    expect(saved()).toBe(before);
    expect(modeOf(`${accountsPath()}.draft`)).toBe(0o600);
    await addAccount({ provider: "codex", label: "second" });
    expect(labels()).toEqual(["first", "second"]);
    expect(readdirSync(process.env.SMITHERS_HOME)).not.toContain("accounts.json.draft");
  });

  test("stays a link into a dotfiles folder", async () => {
    const real = join(scratch({ "accounts.json": "" }), "accounts.json");
    mkdirSync(process.env.SMITHERS_HOME);
    symlinkSync(real, accountsPath());
    await addAccount({ provider: "codex", label: "a" });
    expect(lstatSync(accountsPath()).isSymbolicLink()).toBe(true);
    expect(readFileSync(real, "utf8")).toContain('"a"');
  });

  const account = { label: "work", provider: "openai-api", apiKey: KEY };
  const clean = JSON.stringify({ version: 1, accounts: [account] }, null, 2);
  const withFields = (fields) => JSON.stringify({ version: 1, accounts: [{ ...account, ...fields }] });

  test.each([
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["a BOM", `\uFEFF${clean}`],
    ["blank lines", `\n\n${clean}\n\n`],
    ["no version", JSON.stringify({ accounts: [account] })],
    ["null and empty fields", withFields({ model: null, baseUrl: "" })],
    ["spaces around values", withFields({ label: "work ", provider: " openai-api", apiKey: `${KEY}\n` })],
    ["a provider in capitals", withFields({ provider: "OpenAI-API" })],
  ])("with %s reads like a clean file, and can be changed", async (_, text) => {
    saveAccounts(text);
    expect(readAccounts()).toEqual([account]);
    await removeAccount("work");
    expect(readAccounts()).toEqual([]);
  });

  test.each([
    ["a trailing comma", clean.replace(`${KEY}"`, `${KEY}",`), /not valid JSON near line 8/],
    ["a key with no quotes", clean.replace(`"${KEY}"`, KEY), /not valid JSON/],
    ["a list at the top", JSON.stringify([account]), /expected object/],
    ["a later version", clean.replace("1", "2"), /needs a newer Smithers/],
    ["no provider", withFields({ provider: undefined }), /accounts\[0\]\.provider/],
    ["one label twice", JSON.stringify({ accounts: [account, account] }), /two accounts have the label "work"/],
    // Ignoring these would send the key to another server, or the work to another bill.
    ["baseURL for baseUrl", withFields({ baseURL: "http://localhost:1" }), /"baseURL" should be "baseUrl"/],
    ["config_dir for configDir", withFields({ config_dir: "/a" }), /"config_dir" should be "configDir"/],
    ["a relative configDir", withFields({ configDir: "seats/a" }), /configDir .*absolute/],
  ])("with %s is refused, unchanged, and its key is not quoted", async (_, text, cause) => {
    saveAccounts(text);
    const error = await addAccount({ provider: "codex", label: "a" }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "INVALID_INPUT", message: expect.stringMatching(cause) });
    expect(error.message).toContain(accountsPath());
    expect(error.message).not.toContain("made-up");
    expect(saved()).toBe(text);
  });
});

describe("adding an account", () => {
  const api = { provider: "openai-api", label: "a" };

  test.each([
    [{ provider: "claud", label: "a" }, /one of: claude-code, codex/],
    [{ provider: "codex" }, /--label/],
    [{ provider: "codex", label: "../up" }, /A label holds/],
    [{ provider: "codex", label: ".." }, /A label holds/],
    [{ provider: "codex", label: "-x" }, /A label holds/],
    [api, /needs a key/],
    [{ ...api, apiKey: `${KEY} ${KEY}` }, /Copy it again/],
    [{ ...api, apiKeyEnv: KEY }, /name of the variable/],
    [{ ...api, apiKey: KEY, apiKeyEnv: "MINE" }, /not both/],
    [{ ...api, apiKey: KEY, configDir: "/a" }, /no login directory/],
    [{ ...api, apiKey: KEY, baseUrl: `http://user:${KEY}@localhost/v1` }, /no password/],
    [{ ...api, apiKey: KEY, baseUrl: "localhost:11434" }, /http or https/],
    [{ provider: "openai-compatible", label: "a", model: "m" }, /needs --baseUrl and --model/],
    [{ provider: "codex", label: "a", configDir: "/dev/null/a" }, /cannot be a login directory/],
  ])("refuses %j", async (draft, cause) => {
    const error = await addAccount(draft).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "INVALID_INPUT", message: expect.stringMatching(cause) });
    expect(error.message).not.toContain(KEY);
    expect(existsSync(accountsPath())).toBe(false);
  });

  test("takes the vendor's usual variable by name, but not for another server", async () => {
    setEnv({ OPENAI_API_KEY: KEY });
    expect(await addAccount(api)).toMatchObject({ apiKeyEnv: "OPENAI_API_KEY" });
    expect(saved()).not.toContain(KEY);
    await expect(addAccount({ ...api, label: "b", baseUrl: "http://localhost:1/v1" })).rejects.toThrow(/needs a key/);
  });

  test("a label is taken in any letter case, and replacing keeps the place and the login", async () => {
    await addAccount({ provider: "codex", label: "work", configDir: "~/codex-work" });
    await addAccount({ provider: "codex", label: "home" });
    await expect(addAccount({ provider: "codex", label: "Work" })).rejects.toThrow(/already an account "work"/);
    await addAccount({ provider: "codex", label: "work", model: "m" }, { replace: true });
    const configDir = join(process.env.HOME, "codex-work");
    expect(readAccounts()).toMatchObject([{ label: "work", model: "m", configDir }, { label: "home" }]);
  });
});

test("removing an account leaves its login, and an unknown label lists the known", async () => {
  const { configDir } = await addAccount({ provider: "codex", label: "work" });
  await expect(removeAccount("wrok")).rejects.toThrow('There is no account "wrok". The accounts are: work.');
  await removeAccount("WORK");
  expect([labels(), existsSync(configDir)]).toEqual([[], true]);
});

test("the view of an account has no key, and says who shares its quota", async () => {
  const { configDir } = await addAccount({ provider: "codex", label: "a" });
  const link = join(scratch(), "link");
  symlinkSync(configDir, link);
  await addAccount({ provider: "codex", label: "b", configDir: link });
  await addAccount({ provider: "anthropic-api", label: "c", apiKey: KEY });
  const views = viewsOf(readAccounts());
  expect(views).toMatchObject([{ sharesSeatWith: ["b"] }, { sharesSeatWith: ["a"] }, { hasApiKey: true }]);
  expect(JSON.stringify(views)).not.toContain(KEY);
});
