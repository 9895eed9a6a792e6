/** What a harness needs outside the workspace in a sandbox. Paths are relative to its config directory, or under `~/`. */
export interface Footprint {
  /** The folders that it writes to. */
  state: readonly string[];
  /** Readable but never writable, since the harness obeys them outside the sandbox too. */
  settings?: readonly string[];
  /** While it runs, an empty file or `{}` stands in for each missing setting. These need more, or with null nothing. */
  blanks?: Record<string, string | null>;
  /**
   * JSON settings that the harness replaces all the time, each with the keys under which it names commands to run. Any
   * other setting that is replaced meanwhile restarts the harness.
   */
  busy?: Record<string, readonly string[]>;
  /** Folders of scripts that each of its sessions writes and then runs. On Linux, a confined one gets its own. */
  scratch?: readonly string[];
  /** Hidden when a key pays. */
  logins?: readonly string[];
  /** On macOS, its login is in the Keychain, which it then gets unless a key pays. */
  keychain?: boolean;
  /**
   * Where it would send `apiKey`. With this, the key stays with the broker, which `baseUrl` then names. Leave it out
   * when the harness's own settings may choose another endpoint.
   */
  endpoint?: string;
  /** It reaches its model through `HTTPS_PROXY`. Without this or the broker, a sealed call keeps the machine's network. */
  followsProxy?: boolean;
  /** Those of its model and its login, which stay reachable under `hosts`. */
  hosts?: readonly string[];
  /** Settings that are in no file or flag. Under a seal, an address in one, as in `url=…`, stays reachable. */
  inline?: readonly string[];
}
